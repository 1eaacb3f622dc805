"""`hiclear batch`: `call` for each sample of a table."""
