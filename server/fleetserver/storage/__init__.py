"""The database. All SQL is in this package, as plain functions of a connection."""
