"""`hiclear plot`: a region with its calls and tracks, a pileup, or the figure that an analysis draws itself."""
