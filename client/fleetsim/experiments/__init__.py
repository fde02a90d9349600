"""Seeded experiments on the simulated fleets, with their figures."""
