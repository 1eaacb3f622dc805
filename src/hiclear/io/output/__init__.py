"""Writing tables, tracks and result directories."""
