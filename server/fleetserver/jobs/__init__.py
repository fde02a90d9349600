"""Slow work, off the request path: refits, plans, and the search for changes.

Each API process has one child, the runner, which reads and writes the database and hands arrays to the workers.
"""
