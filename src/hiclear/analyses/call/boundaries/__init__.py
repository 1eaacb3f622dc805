"""Boundary detection on one chromosome."""
