"""The content of a report, as an analysis supplies it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hiclear.viz.page.browser import Browser
from hiclear.viz.page.listings import Listing


@dataclass(frozen=True, kw_only=True)
class ReportContent:
    """Every field is plain text, apart from `sections`. Entries with an empty value are omitted from the page."""

    title: str
    introduction: str  # what the analysis does, for a reader who does not know hiclear
    summary: Mapping[str, str]  # the findings, by heading
    file_descriptions: Mapping[str, str]  # by file name
    glossary: Mapping[str, str]  # definitions of the page's terms
    key_metrics: Mapping[str, str] = field(default_factory=dict)  # shown in large print, by name
    warning: str = ""  # why an input is not shown
    browser: Browser | None = None
    listings: Sequence[Listing] = ()
    sections: Sequence[str] = ()  # HTML from `html.render_section`
    # The name and description of keys of `run["inputs"]` and `run["parameters"]` that `report` does not know.
    setting_descriptions: Mapping[str, tuple[str, str]] = field(default_factory=dict)
