"""Chromatin loops: focal enrichment of contacts beyond what domains and stripes explain."""
