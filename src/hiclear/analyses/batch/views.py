"""How `plot` and `report` draw a batch: a panel for each sample's calls, and a table of all samples."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hiclear.analyses.batch.result import BatchResult
from hiclear.analyses.plot.api import plot
from hiclear.core.errors import InputError
from hiclear.core.formatting import format_count, format_list
from hiclear.io.output.atomic import RUN_FILE, SUMMARY_FILE
from hiclear.pipeline.loading import load_run
from hiclear.version import __version__
from hiclear.viz.page import html, sentences
from hiclear.viz.page.content import ReportContent
from hiclear.viz.page.listings import Column, Listing
from hiclear.viz.views import MAX_COLLECTION_PANELS, CollectionViews, ReportRequest

_FILE_DESCRIPTIONS = {
    SUMMARY_FILE: "A row for each sample, whose calls are in the directory of its name.",
    RUN_FILE: "In each sample's directory: its inputs and settings.",
}
_GLOSSARY = {
    "Contact map": sentences.CONTACT_MAP_DEFINITION,
    "Sensitivity": "The estimated fraction of a very deep map's boundaries that this coverage detects.",
    "Smoothing scale": "The distance over which contacts were pooled. Strengths are comparable only if it is equal.",
}


def _tabulate_samples(result: BatchResult, directories: Mapping[str, Path]) -> pd.DataFrame:
    """Return the rows of the finished samples, with the `sensitivity` and `kernel` of their records."""
    samples = result.summary[result.summary["sample"].isin(directories)]
    runs = [load_run(directories[name]) for name in samples["sample"]]
    return samples.assign(
        sensitivity=[run.get("completeness") for run in runs], kernel=[run["parameters"]["kernel"] for run in runs]
    )


def _create_listing(samples: pd.DataFrame) -> Listing:
    columns = [
        Column("Sample", "text", samples["sample"]),
        Column("Boundaries", "count", samples["boundaries"]),
        Column("Domains", "count", samples["domains"]),
        Column("Sensitivity", "number", samples["sensitivity"], "where it is lower, fewer boundaries are expected"),
        Column("Resolution", "length", samples["resolution"]),
        Column("Smoothing scale", "length", samples["kernel"]),
    ]
    if (samples["message"] != "").any():
        columns.append(Column("Note", "text", samples["message"]))
    return Listing("Samples", columns, sort_by="Sample", descending=False)


def _create_summary(result: BatchResult, samples: pd.DataFrame) -> dict[str, str]:
    failures = (f"{name}: {message}." for name, message in result.failed[["sample", "message"]].to_numpy())
    summary = {
        "Failed": sentences.join_sentences(*failures),
        "Results": f"{len(samples):,} of {format_count(len(result.summary), 'sample')} finished. "
        "For the genome browser of one, run hiclear report on its directory.",
    }
    if samples["kernel"].nunique() > 1:
        summary["Comparability"] = "The smoothing scales differ, so the strengths do too. Give one --kernel for all."
    return summary


class BatchViews(CollectionViews[BatchResult]):
    def list_members(self, result: BatchResult) -> dict[str, Path]:
        if result.directory is None:
            raise InputError("the batch has no directory; give the directory that `hiclear batch` wrote")
        return {name: result.directory / name for name in result.summary["sample"].drop(result.failed.index)}

    def get_run(self, result: BatchResult) -> Mapping[str, Any]:
        """Return the options that all samples share, since a batch has no `run.json` of its own."""
        first_run = next(map(load_run, self.list_members(result).values()), {})
        version = first_run.get("version", __version__)
        return {"command": "batch", "version": version, "inputs": {}, "parameters": first_run.get("batch", {})}

    def create_report(self, result: BatchResult, request: ReportRequest) -> ReportContent:
        directories = self.list_members(result)
        samples = _tabulate_samples(result, directories)
        shown = dict(list(directories.items())[:MAX_COLLECTION_PANELS])
        figures = {}
        warning = ""
        try:
            if shown:
                caption = (
                    f"The calls of {format_list(shown)}. For another region, add --region to {request.plot_command}"
                )
                figures[caption] = plot(shown, maps=request.replacement_inputs or None)
        except InputError as error:
            warning = f"The maps are not shown: {error}."
        return ReportContent(
            title="Boundaries and domains of a batch",
            introduction="hiclear called the boundaries and domains of each sample separately.",
            summary=_create_summary(result, samples),
            warning=warning,
            sections=[html.render_section("Contact maps", html.render_figures(figures, "tall"))],
            listings=[_create_listing(samples)],
            file_descriptions=_FILE_DESCRIPTIONS,
            glossary=_GLOSSARY,
        )


VIEWS = BatchViews()
