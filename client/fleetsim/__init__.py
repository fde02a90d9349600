"""Simulated plants, and simulated devices that use the real SDK."""
