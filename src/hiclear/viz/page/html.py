"""The parts of a self-contained HTML page. Text arguments are escaped, and arguments named `parts` are HTML."""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from io import BytesIO
from typing import Any

from matplotlib.figure import Figure

from hiclear.viz.style import save_figure

_FIGURE_DPI = 200
_MIN_FIGURE_PIXELS_PER_INCH = 80  # a figure that would shrink further wraps to its own row
_OFFLINE_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline' data:"


def render_paragraph(text: str, css_class: str = "") -> str:
    return f'<p class="{css_class}">{escape(text)}</p>' if text else ""


def render_section(title: str, *parts: str) -> str:
    return f"<section><h2>{escape(title)}</h2>{''.join(parts)}</section>" if any(parts) else ""


def render_collapsed_section(title: str, *parts: str) -> str:
    return f"<details><summary>{escape(title)}</summary>{''.join(parts)}</details>" if any(parts) else ""


def render_definitions(
    definitions: Mapping[str, str], css_class: str = "terms", notes: Mapping[str, str] | None = None
) -> str:
    """Return a description list, with a term's note in smaller print. Terms with an empty definition are omitted."""
    items = []
    for term, definition in definitions.items():
        if definition:
            note = f'<span class="muted">{escape(notes[term])}</span>' if notes and notes.get(term) else ""
            items.append(f"<div><dt>{escape(term)}</dt><dd>{escape(definition)}{note}</dd></div>")
    return f'<dl class="{css_class}">{"".join(items)}</dl>' if items else ""


def _render_row(cell_tag: str, cells: Sequence[object]) -> str:
    return f"<tr>{''.join(f'<{cell_tag}>{escape(str(cell))}</{cell_tag}>' for cell in cells)}</tr>\n"


def render_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table of short cells, which never wrap. Use `render_definitions` for prose."""
    body = "".join(_render_row("td", cells) for cells in rows)
    if not body:
        return ""
    return f'<div class="scroll" tabindex="0"><table><thead>{_render_row("th", header)}</thead>{body}</table></div>'


def _encode_data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _render_figure(caption: str, figure: Figure) -> str:
    image = BytesIO()
    save_figure(figure, image, "png", _FIGURE_DPI)
    url = _encode_data_url(image.getvalue(), "image/png")
    content = f'<img alt="{escape(caption)}" src="{url}"><figcaption>{escape(caption)}</figcaption>'
    min_width_pixels = round(figure.get_figwidth() * _MIN_FIGURE_PIXELS_PER_INCH)
    return f'<figure style="flex-basis: {min_width_pixels}px">{content}</figure>'


def render_figures(figures_by_caption: Mapping[str, Figure], css_class: str = "") -> str:
    """Return a row of figures. The class "tall" lifts the limit on their height."""
    figures = "".join(_render_figure(caption, figure) for caption, figure in figures_by_caption.items())
    return f'<div class="figures {css_class}">{figures}</div>' if figures else ""


def render_scripts(data: Mapping[str, Any]) -> str:
    """Embed `data` as JSON, and the modules in `scripts/`, which import each other through an import map."""
    modules = sorted(files(__package__).joinpath("scripts").iterdir(), key=lambda module: module.name)
    imports = {
        f"hiclear/{module.name.removesuffix('.js')}": _encode_data_url(module.read_bytes(), "text/javascript")
        for module in modules
    }
    # With "<" escaped, no name in the data can close the script element.
    data_json = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return f"""<script type="application/json" id="data">{data_json}</script>
<script type="importmap">{json.dumps({"imports": imports})}</script>
<script type="module">import "hiclear/main";</script>"""


def render_page(title: str, parts: Iterable[str], *, generator_tag: str) -> str:
    """Return the whole document. `generator_tag` is the HTML by which hiclear recognises its own reports."""
    body = "\n".join(parts)
    stylesheet = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">{generator_tag}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_OFFLINE_POLICY}"><link rel="icon" href="data:,">
<title>{escape(title)}</title><style>{stylesheet}</style></head>
<body><main><h1>{escape(title)}</h1>
{body}
</main></body></html>
"""
