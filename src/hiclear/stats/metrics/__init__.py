"""Scores of boundaries, domains and communities against a reference."""
