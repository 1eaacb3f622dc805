"""The hierarchy of domains between the boundaries of one chromosome."""
