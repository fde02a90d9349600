"""The fleetgp service."""
