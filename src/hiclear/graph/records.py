"""What community detection records in `run.json`. The keys are part of the stored format."""

from typing import Literal, NotRequired, TypedDict

type Regime = Literal["local", "blocks", "diffuse", "paper"]  # the method; see `regimes` and `paper`
type Basis = Literal["eigenvectors", "partition"]  # the columns of F: eigenvectors, or community indicators
# Why `weigh_views` kept a view (the first two values) or dropped it.
type ViewStatus = Literal["confirmed", "unconfirmed", "unrelated", "unrelated to links", "noise"]


class SolverParameters(TypedDict):
    """The parameters, as given or as estimated from the data."""

    communities: int  # C
    regime: Regime
    neighbours: int  # k
    basis: Basis
    beta: float
    first_lambda: float
    link_trust: float | None  # the link weight, in [0, 1]; None without links


class SolverStatus(TypedDict):
    """The state of the solver after its last iteration."""

    alpha: list[float]  # the weights of the views
    # For several views under the default method, since release 0.3.0; see `ViewWeights`.
    view_agreement: NotRequired[list[float]]
    view_status: NotRequired[list[ViewStatus]]
    last_lambda: float
    rounds: int  # the iteration count
    # Whether the paper preset split the network into C components within its iteration limit. None for the default
    # method, which runs a fixed number of iterations and has no convergence criterion.
    converged: bool | None
