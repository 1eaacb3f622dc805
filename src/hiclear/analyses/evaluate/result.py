"""The result of `hiclear.evaluate`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from hiclear.pipeline.results import Result
from hiclear.stats.metrics.scores import MetricValues

_HEADLINE_METRICS = ("kind", "boundary_f1", "domain_f1", "nmi", "ctcf_percent", "r_absolute")


def _format_value(value: object) -> str:
    if value is None:
        return "NA"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """The scores of one result.

    Attributes
    ----------
    scores : dict
        The value of each metric by name, or None if it is undefined.
    profile : pandas.DataFrame or None
        With `ctcf`: `sites_per_boundary` at each `offset` in bp from a boundary.
    """

    scores: MetricValues
    profile: pd.DataFrame | None = None

    def _format_headline(self) -> str:
        names = (name for name in _HEADLINE_METRICS if name in self.scores)
        return ", ".join(f"{name} {_format_value(self.scores[name])}" for name in names)

    def _list_preview_lines(self) -> list[str]:
        return [f"{name}: {_format_value(value)}" for name, value in self.scores.items()]

    @property
    def table(self) -> pd.DataFrame:
        """The scores as the columns `metric` and `value`."""
        return pd.DataFrame({"metric": list(self.scores), "value": pd.Series(list(self.scores.values()), dtype=object)})

    def to_dict(self) -> dict[str, Any]:
        """Return the scores and the profile, as `--json` prints them."""
        return self.scores | ({} if self.profile is None else {"profile": self.profile.to_dict("list")})

    def summary(self) -> list[str]:
        """Return the lines of the table that the command prints."""
        rows = [("metric", "value"), *self.scores.items()]
        if self.profile is not None:
            rows += [(f"ctcf_profile_{offset:+d}", sites) for offset, sites in self.profile.itertuples(index=False)]
        return [f"{name}\t{_format_value(value)}" for name, value in rows]
