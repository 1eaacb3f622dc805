"""Quality control of one or many maps: contact statistics, P(s), and the similarity of the samples."""
