"""`hiclear compartments`: A and B, and their subdivisions."""
