"""How `plot` and `report` draw the result of `qc`."""

from matplotlib.axes import Axes

from hiclear.analyses.qc.figures import draw_decay, draw_similarity
from hiclear.analyses.qc.result import QcResult, format_range, format_resolution
from hiclear.core.errors import InputError
from hiclear.core.lengths import format_length
from hiclear.model.similarity import MIN_REPLICATE_SIMILARITY, PROFILE_WIDTH_BLOCKS
from hiclear.viz.page import html, sentences
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import Column, Listing
from hiclear.viz.scales import ColorOptions
from hiclear.viz.style import FIGURE_WIDTH_INCHES, create_figure, get_root_figure
from hiclear.viz.views import FigureRequest, FigureViews, ReportRequest

_PANEL_INCHES = 3.6
_FILE_DESCRIPTIONS = {
    "samples.tsv": "Each library's contacts, fractions by distance, masked bins and supported resolutions.",
    "similarity.tsv": "The similarity of every two libraries, with its 95% interval.",
    "contact_decay.tsv": "Each library's P(s) and its slope.",
    "findings.tsv": "The problems that are listed at the top of this page.",
}
_GLOSSARY = {
    "Cis": "Contacts within one chromosome. Trans contacts join two chromosomes.",
    "Random ligations": "An upper estimate of the contacts that join loci which were not close in the nucleus.",
    "Masked bins": "Bins that are blacklisted, or have too few contacts to be analysed.",
    "P(s)": "The fraction of a bin's contacts that go to one bin at distance s, after correction for coverage.",
    "Slope": "The derivative of log P(s) by log s. Its local maximum is near the mean length of cohesin loops.",
    "Similarity": (
        "The correlation that two maps' observed / expected would have without counting noise, so it does not depend "
        f"on depth. Replicates have about 0.95 or more, and under {MIN_REPLICATE_SIMILARITY} they are not fused."
    ),
}


def _draw_decay_panels(result: QcResult, ax: Axes, width: float) -> Axes:
    """Draw P(s) above its slope, in the left fraction `width` of `ax`."""
    ax.set_axis_off()
    probability_ax = ax.inset_axes((0, 0.34, width, 0.66))
    draw_decay(result, probability_ax, ax.inset_axes((0, 0, width, 0.29)))
    return probability_ax


def _render_figures(result: QcResult) -> str:
    decay_ax = _draw_decay_panels(result, create_figure(_PANEL_INCHES + 0.6, _PANEL_INCHES).add_subplot(), 1)
    figures = {"The contact probability P(s) of each library, and its slope.": get_root_figure(decay_ax)}
    if len(result.samples) > 1:
        matrix_ax = create_figure(_PANEL_INCHES, _PANEL_INCHES).add_subplot()
        draw_similarity(result, matrix_ax, ColorOptions())
        block_bp = result.run["parameters"]["block_size"]
        caption = (
            f"The similarity of the libraries, clustered, on blocks of {format_length(block_bp)} that are up to "
            f"{format_length(PROFILE_WIDTH_BLOCKS * block_bp)} apart. Libraries with a finding are in red."
        )
        figures[caption] = get_root_figure(matrix_ax)
    return html.render_figures(figures)


def _create_library_listing(result: QcResult) -> Listing:
    samples = result.samples
    columns = [Column("Library", "text", samples["sample"])]
    if (samples["condition"] != "").any():
        columns.append(Column("Condition", "text", samples["condition"]))
    columns.append(Column("Contacts", "count", samples["contacts"]))
    fraction_labels = {
        "cis_fraction": "Cis",
        "fraction_under_20kb": "< 20 kb",
        "fraction_20kb_to_1mb": "20 kb to 1 Mb",
        "fraction_1mb_to_10mb": "1 to 10 Mb",
        "fraction_over_10mb": "> 10 Mb",
        "random_ligation_fraction": "Random",
        "masked_fraction": "Masked",
    }
    columns += [Column(label, "number", samples[name].round(3)) for name, label in fraction_labels.items()]
    return Listing("Libraries", columns, sort_by="Library", descending=False)


def _create_resolution_listing(result: QcResult) -> Listing:
    columns = [Column("Library", "text", result.samples["sample"])]
    for label, feature in (("Boundaries", "boundary"), ("Loops", "loop"), ("Compartments", "compartment")):
        columns.append(Column(label, "text", result.samples[f"{feature}_resolution"].map(format_resolution)))
    return Listing("Finest supported resolutions", columns, sort_by="Library", descending=False)


def _create_pair_listing(result: QcResult) -> Listing:
    pairs = result.similarity
    columns = [
        Column("Library a", "text", pairs["sample_a"]),
        Column("Library b", "text", pairs["sample_b"]),
        Column("Similarity", "number", pairs["similarity"]),
        Column("Lower", "number", pairs["lower"], "the start of the 95% interval"),
        Column("Upper", "number", pairs["upper"]),
    ]
    return Listing("Pairs of libraries", columns, sort_by="Similarity")


def _summarize_findings(result: QcResult) -> dict[str, str]:
    by_kind = result.findings.groupby("kind", sort=False)["message"]
    findings = {str(kind).capitalize(): sentences.join_sentences(*messages) for kind, messages in by_kind}
    if findings or len(result.samples) == 1:
        return findings
    if (result.samples["condition"] == "").all():
        return {"Findings": "No library is an outlier. To check the labels too, give a sheet with conditions."}
    return {"Findings": "No library is an outlier, and no label appears to be swapped."}


class QcViews(FigureViews[QcResult]):
    def draw_figure(self, result: QcResult, request: FigureRequest) -> Axes:
        if request.region:
            raise InputError("the figure of `hiclear qc` is genome-wide; omit --region and --chrom")
        if len(result.samples) == 1:
            return _draw_decay_panels(
                result, request.ax or create_figure(_PANEL_INCHES, _PANEL_INCHES).add_subplot(), 1
            )
        ax = request.ax or create_figure(FIGURE_WIDTH_INCHES, _PANEL_INCHES).add_subplot()
        draw_similarity(result, ax.inset_axes((0.58, 0.05, 0.42, 0.82)), request.color_options)
        return _draw_decay_panels(result, ax, 0.44)

    def create_report(self, result: QcResult, request: ReportRequest) -> ReportContent:
        similarities = result.similarity["similarity"].to_numpy()
        return ReportContent(
            title="Quality control",
            introduction="The depth and the noise of each Hi-C library, and how similar the libraries' structures are.",
            summary={
                **_summarize_findings(result),
                "Libraries": result.describe_contacts(),
                "Resolution": result.describe_resolutions(),
                "Similarity": f"{format_range(similarities, '.2f').capitalize()}." if len(similarities) else "",
            },
            sections=[html.render_section("Contact probability and similarity", _render_figures(result))],
            listings=[
                _create_library_listing(result),
                _create_resolution_listing(result),
                _create_pair_listing(result),
            ],
            file_descriptions=_FILE_DESCRIPTIONS,
            glossary=_GLOSSARY,
            setting_descriptions={
                "maps": ("Maps", "One for each library."),
                "samples": ("Sample sheet", "The names and conditions of the maps."),
            },
        )


VIEWS = QcViews()
