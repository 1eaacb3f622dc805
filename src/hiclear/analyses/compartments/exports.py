"""The internals of `compartments` that other analyses use."""

from hiclear.analyses.compartments.pattern import LONG_RANGE_BP, CompartmentLogRatio
from hiclear.analyses.compartments.resolution import MIN_LONG_RANGE_CONTACTS
from hiclear.analyses.compartments.scores import ChromosomeScores
from hiclear.analyses.compartments.scoring import GenomeScores, estimate_strength, score_genome
from hiclear.analyses.compartments.strength import Strength
from hiclear.analyses.compartments.tables import build_interval_columns, create_diagnostics
