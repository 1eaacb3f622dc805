"""`hiclear cells`: an embedding, clusters and pooled maps from single-cell Hi-C."""
