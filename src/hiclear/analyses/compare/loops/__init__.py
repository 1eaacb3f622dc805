"""`hiclear compare --loops`: loops whose enrichment differs between conditions."""
