"""The `fleetgp` command."""
