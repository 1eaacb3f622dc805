"""The interface by which an analysis adds its figures and its report."""

import pytest
from panels import get_texts

import hiclear
from hiclear.analyses.compartments import views as compartment_views
from hiclear.pipeline import registry
from hiclear.viz.page.content import ReportContent
from hiclear.viz.style import create_figure
from hiclear.viz.views import CollectionViews, FigureViews, MapViews, Overlay

DRAWABLE_ANALYSES = [analysis for analysis in registry.ANALYSES if analysis.has_module("views")]


def create_minimal_report(self, result, request):
    return ReportContent(
        title="Custom report",
        introduction="",
        summary={"Results": "<none>"},
        file_descriptions={},
        glossary={},
        setting_descriptions={"processes": ("Worker count", "A setting that only this analysis describes.")},
    )


class MinimalFigureViews(FigureViews):
    create_report = create_minimal_report

    def draw_figure(self, result, request):
        ax = request.ax or create_figure(3, 2).add_subplot()
        ax.set_xlabel(str(request.region))
        return ax


class MinimalMapViews(MapViews):
    create_report = create_minimal_report

    def create_overlay(self, result, window, label_prefix, map_labels):
        return Overlay()


@pytest.mark.parametrize("analysis", DRAWABLE_ANALYSES, ids=lambda analysis: analysis.package)
def test_every_views_module_implements_an_interface(analysis):
    assert isinstance(analysis.import_module("views").VIEWS, MapViews | FigureViews | CollectionViews)


def test_views_can_draw_a_whole_figure_and_a_report(compartment_run, monkeypatch, tmp_path):
    monkeypatch.setattr(compartment_views, "VIEWS", MinimalFigureViews())
    (ax,) = hiclear.plot(compartment_run.directory, chrom="chr1", title="Title", output=tmp_path / "a.png").axes
    assert ax.get_xlabel() == "chr1" and get_texts(ax) == ["Title"] and (tmp_path / "a.png").exists()
    page = hiclear.report(compartment_run.result, output=tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<h1>Custom report</h1>" in page and "&lt;none&gt;" in page and "Worker count" in page


def test_map_views_need_only_an_overlay(compartment_run, monkeypatch):
    monkeypatch.setattr(compartment_views, "VIEWS", MinimalMapViews())
    ax = hiclear.plot(compartment_run.result).axes[0]
    assert ax.images and ax.get_ylabel().startswith("Distance")


def test_a_result_without_domains_is_rejected_as_domains(compartment_run):
    with pytest.raises(hiclear.InputError, match="a result of `hiclear compartments` has no domains"):
        hiclear.plot(compartment_run.map, domains=compartment_run.directory)
