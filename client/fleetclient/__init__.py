"""The device SDK, the admin client and the wire messages."""
