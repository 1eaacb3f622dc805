"""`hiclear evaluate`: score any tool's boundaries, domains or communities."""
