"""The internals of `elements` that other analyses use."""

from hiclear.analyses.elements.networks import find_community_boundaries
