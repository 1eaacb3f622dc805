"""The defaults of `cells`."""

MIN_CONTACTS = 100  # cis contacts between different bins of the embedding
