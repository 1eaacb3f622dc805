"""`hiclear simulate network`: block networks with known communities."""
