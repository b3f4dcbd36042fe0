"""Turns the API table into headers, entry points and documentation. See ../README.md."""
