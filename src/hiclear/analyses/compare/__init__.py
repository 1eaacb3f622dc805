"""`hiclear compare`: what changed between two conditions."""
