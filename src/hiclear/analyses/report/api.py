"""`hiclear report`: one HTML page about a result."""

import logging
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hiclear.analyses.plot.exports import SampleOptions, get_views, open_result_samples, resolve_drawable_result
from hiclear.analyses.report.settings import render_settings_section
from hiclear.core.arguments import PathLike, to_list
from hiclear.core.errors import OutputError
from hiclear.io.maps.opening import MapSource
from hiclear.io.output.atomic import REPORT_FILE, REPORT_MARK, RUN_FILE, check_output_file, is_report, stage_file
from hiclear.pipeline.inputs import list_input_files
from hiclear.viz.page import html
from hiclear.viz.page.content import ReportContent
from hiclear.viz.views import ReportRequest

_DIRECTORY_PLACEHOLDER = "RESULT_DIRECTORY"  # in the plot command of a result that is only in memory

logger = logging.getLogger(__name__)


def _format_plot_command(result_directory: PathLike | None, replacement_inputs: Sequence[Any]) -> str:
    """Return the command with the paths as they were given, so that it runs in the directory where `report` ran."""
    words = ["hiclear", "plot", os.fspath(result_directory or _DIRECTORY_PLACEHOLDER)]
    for source in replacement_inputs:
        if isinstance(source, str | os.PathLike):
            words += ["--map", os.fspath(source)]
    return shlex.join(words)


def _create_content(result: Any, result_directory: PathLike | None, replacement_inputs: Sequence[Any]) -> ReportContent:
    request = ReportRequest(
        replacement_inputs,
        plot_command=_format_plot_command(result_directory, replacement_inputs),
        open_maps=lambda: [sample.maps for sample in open_result_samples(result, replacement_inputs, SampleOptions())],
        find_default_window=lambda windows: get_views(result).find_default_window(result, windows),
    )
    return get_views(result).create_report(result, request)


def _render_body(content: ReportContent, run: Mapping[str, Any]) -> list[str]:
    browser = content.browser
    listings = [listing for listing in content.listings if len(listing)]
    tables = [html.render_section(listing.title, listing.render_placeholder()) for listing in listings]
    script_data = {"listings": [listing.to_json(browser.chroms if browser else []) for listing in listings]}
    if browser:
        script_data |= browser.to_json()
        sections = [html.render_section("Genome browser", browser.render_html(listings)), *tables, *content.sections]
    else:
        sections = [*content.sections, *tables]

    written_files = run.get("files", content.file_descriptions)
    file_descriptions = {name: text for name, text in content.file_descriptions.items() if name in written_files}
    file_descriptions.setdefault(RUN_FILE, "The inputs and settings of the run.")
    return [
        html.render_paragraph(content.introduction, "muted"),
        html.render_definitions(content.summary, "terms summary"),
        html.render_definitions(content.key_metrics, "metrics"),
        html.render_paragraph(content.warning, "notice"),
        *sections,
        html.render_section("Output files", html.render_definitions(file_descriptions)),
        html.render_collapsed_section("Glossary", html.render_definitions(content.glossary)),
        render_settings_section(run, content.setting_descriptions),
        html.render_scripts(script_data),
    ]


def _get_result_directory(source: Any) -> PathLike | None:
    """Return the directory of a `source` that is a directory or its `run.json`, and None for a result in memory."""
    if not isinstance(source, str | os.PathLike):
        return None
    return source if Path(source).is_dir() else Path(source).parent


def report(
    source: Any,
    *,
    output: PathLike | None = None,
    maps: MapSource | Sequence[MapSource] | None = None,
    force: bool = False,
) -> Path:
    """Summarise a result on one HTML page, which works offline.

    Parameters
    ----------
    source : result or its directory
        Of `call`, `batch`, `qc`, `compare`, `compartments`, `network` or `elements`.
    output : path, optional
        The page to write. By default `report.html` in the result directory. An earlier report is replaced.
    maps : map or list, optional
        Replacements for the result's maps or networks that have moved, or that were not files. For a comparison,
        those of condition a and then those of b.
    force : bool
        Also replace an empty file. Nothing else that hiclear did not write is ever replaced.

    Returns
    -------
    pathlib.Path
        Of the page.

    Examples
    --------
    >>> simulated = hiclear.simulate_map(length="10Mb")
    >>> hiclear.report(hiclear.call(simulated.map), maps=simulated.map, output="report.html").name
    'report.html'
    """
    result = resolve_drawable_result(source)
    result_directory = _get_result_directory(source)
    if output is None and result_directory is None:
        raise OutputError("a result in memory has no directory for its report; give output=")
    path = Path(output or Path(result_directory or "", REPORT_FILE))
    if path.suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"{path}: is not the name of an HTML file; end it in .html")
    replacement_inputs = [] if maps is None else to_list(maps)
    input_files = list_input_files(*replacement_inputs)
    force = force or is_report(path)
    check_output_file(path, force=force, is_own_file=is_report, inputs=input_files)

    content = _create_content(result, result_directory, replacement_inputs)
    if content.warning:
        logger.warning("%s", content.warning)
    title = f"{content.title}: {Path(result_directory).resolve().name}" if result_directory else content.title
    with stage_file(path, force=force, is_own_file=is_report, inputs=input_files) as staged_path:
        page = html.render_page(
            title, _render_body(content, get_views(result).get_run(result)), generator_tag=REPORT_MARK
        )
        staged_path.write_text(page, encoding="utf-8", errors="replace")
    return path
