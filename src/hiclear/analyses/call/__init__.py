"""`hiclear call`: boundaries and nested domains."""
