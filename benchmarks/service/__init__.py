"""The service under load. Every server and every load is a local process on loopback."""
