"""`hiclear evaluate`."""

import json
from typing import Any

import click

import hiclear
from hiclear.analyses.evaluate import defaults
from hiclear.io.formats import SEGMENT_KINDS

_KIND_CHOICE = click.Choice(SEGMENT_KINDS)


@click.command()
@click.argument("result", metavar="RESULT")
@click.option("--reference", metavar="FILE", help="Boundaries, domains or communities to compare with.")
@click.option("--ctcf", multiple=True, metavar="BED", help="Peaks of CTCF, or of any other mark; can be repeated.")
@click.option("--signal", metavar="TABLE", help="Intervals with a column of signal for each individual.")
@click.option(
    "--tolerance",
    default=defaults.TOLERANCE,
    show_default=True,
    metavar="LENGTH",
    help="Maximum distance between matching positions.",
)
@click.option("--kind", type=_KIND_CHOICE, help="Content of RESULT.  [default: detected]")
@click.option("--reference-kind", type=_KIND_CHOICE, help="Content of the reference.  [default: detected]")
@click.option("--window", metavar="LENGTH", help="Window size to use from a cooltools table that has several.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def evaluate(result: str, ctcf: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Score any tool's boundaries, domains or communities.

    RESULT is a BED file, a table of cooltools, TopDom, cworld or HiCExplorer, a table of nodes and their communities,
    or a hiclear result directory.
    """
    evaluation = hiclear.evaluate(result, ctcf=ctcf or None, **arguments)
    click.echo(json.dumps(evaluation.to_dict(), indent=2) if as_json else "\n".join(evaluation.summary()))
