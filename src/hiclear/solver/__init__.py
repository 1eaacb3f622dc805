"""The network optimisation of Wang et al. 2016, independent of genomics and of the matrix layout."""
