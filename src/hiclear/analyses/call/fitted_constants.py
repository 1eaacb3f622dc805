"""The constants of `call` that were fitted to data. Lengths are in bandwidths (`--kernel`), so they hold at any scale.

Unless a section says otherwise, they were fitted on six maps: GM12878 chr20 at three depths, IMR90 chr21 at two, and
the fly's Kc167 chrX, against the published domains of those cells. docs/accuracy.md reports other maps separately.
"""

# Boundaries.
SOLVER_ITERATION_COUNT = 1
LONG_RANGE_BANDWIDTHS = 8, 60  # the contact distances that the broadest scale uses
INTRA_DOMAIN_STD = 0.045, 0.06, 0.06  # of the boundary score inside a domain of a noise-free map, at each scale
SCALE_GAMMA = 0.3  # the paper's γ, for the weights of the scales
UNSHARED_PEAK_FRACTION = 0.5  # of a broad scale's false peaks; the others are as high on a finer scale, and count there
MAX_PRIOR_WEIGHT = 2.0

# Coefficients of the log odds that a pair of boundaries encloses a domain. These and the next section were also fitted
# to the variance that the domains explain, to agreement between the HepG2 replicates, to simulated maps, and to a few
# model-labelled blocks that clearly are, or clearly are not, domains.
DOMAIN_LOG_ODDS = {
    "intercept": -1.45,
    "corner": 1.2,  # log enrichment where the domain's two edges meet
    "dot": 2.1,  # log enrichment of the contact between its two boundaries
    "edge_step": 2.3,  # log fold change from outside to inside, at the weaker of its two edges
    "end_significance": 0.85,  # log z-score of its boundaries, over the median
    "inward_directionality": 1.8,  # how strongly the directionality points inwards at both ends
    "enclosed_strength": -2.0,  # log(1 + the strength of the boundaries inside it)
    "excess_length": -1.7,  # log of its length over the median distance between boundaries, where longer
}
ENRICHMENT_PSEUDOCOUNT = 8  # reads that shrink each enrichment towards none

# The hierarchy. A small, certain domain scores 1, and longer ones in proportion to their length.
DOMAIN_PENALTY = 0.3
FIT_WEIGHT = 0.28  # of the variance that a domain explains
STD_EXPONENT = 0.6  # the standard deviation of observed / expected rises with this power of distance
BACKGROUND_LEVEL = -0.18  # observed / expected - 1 outside all domains
EDGE_STEP_WEIGHT = 0.4  # of the part of the edge step that lies within EDGE_STEP_RANGE
EDGE_STEP_RANGE = 0.25, 0.6
CORNER_EXPONENT = 0.67  # inside a domain, observed / expected rises with this power of distance
WEAK_CORNER_PENALTY = 0.55  # per unit of log enrichment by which a corner falls short of that
CORNER_EDGE_WEIGHT = 1.4  # how far the edge step compensates for a weak corner
CORNER_COHESION_WEIGHT = 2.0  # the same for ends that insulate more than any boundary inside
MIN_SCORE_PER_LENGTH = -0.4  # below it, no fit makes an interval a domain
MAX_HOLLOWNESS = 0.5  # log enrichment by which the contacts between its two ends may exceed those with its middle
MIN_PARENT_EXCESS = 0.14  # a parent and a child whose lengths differ by a smaller fraction are one domain

# The choice of a finer bandwidth, from all the real maps of docs/accuracy.md and their downsampled copies.
MIN_GAIN_PER_HALVING = 1.5  # factor in the number of boundaries
CROWDED_SPACING_BANDWIDTHS = 6.0  # between boundaries
# At the default bandwidth, the boundary scores' skewness is above the first in mammals, and below it in flies.
MIN_DEFAULT_SKEWNESS = 0.55
MIN_FINER_SKEWNESS = 0.95

# Observed / expected across a breakpoint. The strongest boundaries of those same maps leave about a quarter.
MAX_BREAKPOINT_RATIO = 0.16

# The root mean square deviation of the contacts around a copy-number step from their model, over the step's log ratio.
# Simulated steps stay below it, and nearly all the coverage steps of those same maps exceed it.
MAX_COPY_NUMBER_RESIDUAL = 0.25

# Sensitivity is logistic in the log of the scores' signal-to-noise ratio. From downsampled copies of those same maps.
HALF_SENSITIVITY_RATIO = 3.4
SENSITIVITY_SLOPE = 0.8
