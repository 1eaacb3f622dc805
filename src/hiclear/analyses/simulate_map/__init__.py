"""`hiclear simulate map`: a Hi-C map with known domains."""
