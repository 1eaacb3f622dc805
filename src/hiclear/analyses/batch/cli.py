"""The options of `hiclear batch`."""

from typing import Any

import click

import hiclear
from hiclear.analyses.call.cli import method_options
from hiclear.cli import options
from hiclear.cli.printing import print_lines, suppress_info_messages
from hiclear.cli.progress import show_progress
from hiclear.core.errors import HiclearError


@click.command()
@click.argument("sheet")
@options.output_directory
@options.resolution
@options.region
@method_options
@click.option("--loops", is_flag=True, help="Also call each sample's loops, into SAMPLE/loops.")
@options.input_options
@options.execution_options
@click.option("--force", is_flag=True, help="Call finished samples again.")
def batch(**arguments: Any) -> None:
    """Run `call` for each sample of a table, and resume where a run stopped.

    SHEET has the columns sample, map and, optionally, links. Rows with the same sample are replicates. All samples
    get the same --kernel, so that their strengths are comparable.
    """
    # The messages of concurrent samples would interleave. Each sample's run.json records its settings.
    suppress_info_messages()
    with show_progress("Samples") as progress:
        result = hiclear.batch(progress=progress, **arguments)
    failed = result.failed
    done_count = len(result.summary) - len(failed)
    print_lines(f"{done_count} of {len(result.summary)} samples done; see summary.tsv in {arguments['output']}.")
    if len(failed):
        raise HiclearError(f"{len(failed)} failed, first {failed['sample'].iloc[0]}: {failed['message'].iloc[0]}")
