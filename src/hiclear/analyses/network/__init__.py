"""`hiclear network`: denoise any weighted networks, and find their communities."""
