"""Denoising, view fusion and community detection for general networks. `communities` is the entry point.

`view_selection.weigh_views` selects and weights similarity graphs, and `fusion.SimilarityViews` clusters them.

The symbols are those of `hiclear.solver.loop`: S is the denoised network, F its spectral basis, α the weights of the
input views, C the number of communities, and k the number of neighbours that a node keeps in S. The volume of a
community is the sum of the weighted degrees of its nodes.
"""
