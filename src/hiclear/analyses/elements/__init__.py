"""`hiclear elements`: communities of enhancers and promoters."""
