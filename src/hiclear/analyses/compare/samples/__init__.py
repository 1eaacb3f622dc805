"""`hiclear compare --samples`: any number of named conditions, from a sample sheet."""
