"""`hiclear elements`: communities of enhancers and promoters."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

import numpy as np

from hiclear.analyses.elements import defaults
from hiclear.analyses.elements.chromosome import ChromosomeCommunities, ElementsSettings, find_element_communities
from hiclear.analyses.elements.reading import read_elements, select_resolutions
from hiclear.analyses.elements.result import ElementsParameters, ElementsResult, count_main_states
from hiclear.analyses.elements.tables import build_tables
from hiclear.core.arguments import Tables, to_list
from hiclear.core.defaults import SEED
from hiclear.core.errors import InputError
from hiclear.core.lengths import RegionLike, parse_length
from hiclear.core.skipping import SkipReason
from hiclear.graph.communities import validate_options
from hiclear.io.maps.map_set import CisLinks, read_cis_links
from hiclear.io.maps.opening import MapSource
from hiclear.pipeline.options import MapOptions, expand_options, validate_seed
from hiclear.pipeline.runner import ChromosomeTask, start_map_run

_NO_LINKS = CisLinks(np.zeros((0, 4), np.int64), np.zeros(0))
_NO_ELEMENT = SkipReason(kind="no element", detail="none of the chosen states lies there")


@expand_options
def elements(
    maps: MapSource | Sequence[MapSource],
    *,
    states: Tables,
    element_states: str = defaults.ELEMENT_STATES,
    resolution: int | str | Sequence[int | str] | None = None,
    region: RegionLike | None = None,
    links: Tables | None = None,
    reach: int | str = defaults.REACH,
    communities: int | None = None,
    neighbours: int | None = None,
    preset: str | None = None,
    seed: int = SEED,
    **options: Unpack[MapOptions],
) -> ElementsResult:
    """Find communities of enhancers and promoters, with one network for each map and resolution.

    Parameters
    ----------
    maps : map, or a list of maps
        Raw or balanced Hi-C maps of one sample, in any format that `call` accepts.
    states : path or DataFrame, or a list of them
        Chromatin states as BED, or the elements themselves as BED without names.
    element_states : str
        A regular expression. Adjacent intervals whose state names match it are merged into elements.
    resolution : int or str, or a list of them, optional
        The bin size of each network, such as "10kb". By default up to three, from 5 kb to 50 kb.
    region : str or (chrom, start, end), optional
        Use only the elements in this region, such as "chr21:20Mb-30Mb".
    links : path or DataFrame, or a list of them, optional
        Trusted links, such as Capture-C calls in BEDPE.
    reach : int or str
        The maximum contact distance.
    communities : int, optional
        The number of communities on each chromosome. By default it is estimated from the data.
    neighbours : int, optional
        The approximate number of edges per element in the denoised network.
    preset : {None, "paper"}
        "paper" runs the algorithm of the paper's appendix.
    seed : int
        The random seed. The same input and seed give the same result, for any number of workers.
    **options
        The shared options of map analyses.

    Returns
    -------
    ElementsResult
        The tables `communities`, `network` and `boundaries`.

    Examples
    --------
    >>> import hiclear
    >>> result = hiclear.elements("map.mcool", states="states.bed", chrom="chr21")  # doctest: +SKIP
    >>> result.communities.groupby("community").size()  # doctest: +SKIP
    """
    validate_seed(seed)
    validate_options(communities, neighbours, preset)
    max_distance_bp = parse_length(reach)
    requested_bp = [] if resolution is None else sorted({parse_length(length) for length in to_list(resolution)})
    with start_map_run(
        ElementsResult,
        {"maps": maps},
        options,
        resolution=min(requested_bp, default=None),
        region=region,
        pool=True,  # each view gets its own weight, so the maps need not be replicates
        other_inputs={"states": states, "links": links},
    ) as run:
        resolutions_bp = select_resolutions(run.maps, requested_bp)
        settings = ElementsSettings(resolutions_bp, max_distance_bp, communities, neighbours, preset, seed)
        elements_by_chrom = read_elements(states, element_states, run.maps)
        links_by_chrom = read_cis_links(links, run.maps)

        def create_task(chrom: str) -> ChromosomeTask[ChromosomeCommunities]:
            cis_links = None if links is None else links_by_chrom.get(chrom, _NO_LINKS)
            return partial(find_element_communities, settings, elements_by_chrom[chrom].intervals, cis_links)

        run.skips |= {
            chrom: _NO_ELEMENT.copy() for chrom in run.maps.selected_regions if chrom not in elements_by_chrom
        }
        outputs = run.map_chromosomes(create_task)
    element_counts = dict.fromkeys(run.maps.selected_regions, 0)
    element_counts |= {chrom: len(intervals) for chrom, (intervals, _) in elements_by_chrom.items()}
    if not outputs:
        chrom = max(element_counts, key=element_counts.__getitem__)
        raise InputError(
            f"{run.maps.maps[0].name}: {chrom}, with {element_counts[chrom]:,} elements, has "
            f"{run.skips[chrom]['detail']}; check the region, the blacklist and --communities"
        )

    tables = build_tables(elements_by_chrom, outputs, flank_bp=min(map(min, resolutions_bp)))
    diagnostics = {chrom: {"elements": count} for chrom, count in element_counts.items()}
    for chrom, output in outputs.items():
        diagnostics[chrom] |= output.diagnostics
    parameters: ElementsParameters = {
        "resolutions": resolutions_bp,
        "reach": max_distance_bp,
        "element_states": element_states,
        "region": run.maps.region,
        "communities": communities,
        "neighbours": neighbours,
        "preset": preset,
        "seed": seed,
    }
    main_states = count_main_states(tables["communities"]["state"])
    record = run.create_record(diagnostics, parameters=parameters, elements_by_state=main_states)
    return run.finish(ElementsResult(record, **tables))
