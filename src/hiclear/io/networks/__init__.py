"""Readers of general networks."""
