"""The public function of `hiclear simulate map`."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from hiclear.analyses.simulate_map import defaults
from hiclear.analyses.simulate_map.experiments import plant_compartments, remove_boundaries, replace_structure
from hiclear.analyses.simulate_map.loops import add_loops, add_stripes, plant_loops
from hiclear.analyses.simulate_map.planting import BAND_WIDTH_DOMAINS, PlantedMap, draw_counts, plant_map
from hiclear.analyses.simulate_map.result import SimulatedMap, SimulatedMapParameters
from hiclear.core.defaults import SEED
from hiclear.core.errors import InputError
from hiclear.core.lengths import format_length, parse_length
from hiclear.core.limits import MAX_BAND_BYTES, check_limit
from hiclear.io.maps.memory import MemoryMap
from hiclear.io.maps.overlay import convert_band_to_rows
from hiclear.io.maps.tiling import build_uniform_bins
from hiclear.io.maps.triangle import Pixels, concatenate_pixels
from hiclear.pipeline.options import OutputOptions, expand_options, validate_seed
from hiclear.pipeline.run import Run

_BYTES_PER_PIXEL = 32
_MAX_DEPTH = 1e7


def _validate_parameters(parameters: SimulatedMapParameters) -> None:
    if not 2 * parameters["resolution"] <= parameters["smallest"] <= parameters["largest"] <= parameters["length"]:
        lengths = 2 * parameters["resolution"], parameters["smallest"], parameters["largest"], parameters["length"]
        raise InputError(
            f"two bins, smallest, largest and length must ascend, got {', '.join(map(format_length, lengths))}"
        )
    if not 0 < parameters["depth"] < _MAX_DEPTH:
        raise InputError(f"depth must be in (0, {_MAX_DEPTH:g}), got {parameters['depth']}")
    for name, value, minimum, maximum in (
        ("chromosomes", parameters["chromosomes"], 1, np.inf),
        ("replicate", parameters["replicate"], 1, np.inf),
        ("nested", parameters["nested"], 0, 1),
        ("pixel_noise", parameters["pixel_noise"], 0, 1),
        ("lost", parameters["lost"], 0, 0.5),
        ("loops", parameters["loops"], 0, 1),
        ("stripes", parameters["stripes"], 0, 1),
    ):
        if not minimum <= value <= maximum:
            raise InputError(f"{name} must be in [{minimum}, {maximum}], got {value}")
    validate_seed(parameters["seed"])
    if parameters["flat"] and (parameters["lost"] or parameters["compartments"]):
        raise InputError("a flat map has no boundaries to lose, and no compartments; leave out --flat")
    if parameters["flat"] and (parameters["loops"] or parameters["stripes"]):
        raise InputError("a flat map has no domains to hold loops or stripes; leave out --flat")
    max_distance_bp = parameters["length"] if parameters["compartments"] else BAND_WIDTH_DOMAINS * parameters["largest"]
    pixel_count = parameters["chromosomes"] * parameters["length"] * max_distance_bp / parameters["resolution"] ** 2
    size_bytes = _BYTES_PER_PIXEL * pixel_count
    check_limit(
        size_bytes, MAX_BAND_BYTES, source="the simulation", quantity="its size in bytes", remedy="use larger bins"
    )


def _simulate_chromosome(
    parameters: SimulatedMapParameters, seed_sequence: np.random.SeedSequence
) -> tuple[PlantedMap, np.ndarray | None, np.ndarray | None]:
    """Return the map, each bin's compartment sign, and the loops' anchor bins.

    Each option has its own generator, so it changes no other.
    """
    bin_bp = parameters["resolution"]
    bin_count = parameters["length"] // bin_bp
    planted = plant_map(
        bin_count,
        sizes_bins=(parameters["smallest"] // bin_bp, parameters["largest"] // bin_bp),
        contacts=parameters["depth"] * bin_count,
        flat=parameters["flat"],
        nested_fraction=parameters["nested"],
        pixel_noise=parameters["pixel_noise"],
        seed=seed_sequence,
    )
    has_features = parameters["compartments"] or parameters["loops"] or parameters["stripes"]
    if parameters["replicate"] == 1 and not parameters["lost"] and not has_features:
        return planted, None, None
    sign_rng, loss_rng, read_rng, loop_rng, stripe_rng = map(np.random.default_rng, seed_sequence.spawn(5))
    # Before any boundary is lost, so that a mutant has the loops of its wild type.
    loops = plant_loops(planted.domains, planted.masked, parameters["loops"], loop_rng) if parameters["loops"] else None
    signs = plant_compartments(planted.domains, bin_count, sign_rng) if parameters["compartments"] else None
    domains = remove_boundaries(planted.domains, parameters["lost"], loss_rng)
    planted = replace_structure(planted, domains, signs, bin_bp)
    if parameters["stripes"]:
        planted = add_stripes(planted, parameters["stripes"], stripe_rng)
    if loops is not None:
        planted = add_loops(planted, loops, bin_bp, loop_rng)
    # No two libraries share reads, whether they are replicates or conditions.
    library_seed = [int(read_rng.integers(2**63)), parameters["replicate"], round(1e6 * parameters["lost"])]
    counts = draw_counts(planted.mean, parameters["pixel_noise"], np.random.default_rng(library_seed))
    return replace(planted, counts=counts), signs, loops


def _build_truth_tables(
    chrom: str, domains: np.ndarray, signs: np.ndarray | None, loops: np.ndarray | None, bin_bp: int
) -> dict[str, dict]:
    start, end, level = (domains * [bin_bp, bin_bp, 1]).T
    positions = np.unique([start, end])[1:-1]
    tables = {
        "domains": {"chrom": chrom, "start": start, "end": end, "level": level},
        "boundaries": {"chrom": chrom, "start": positions - bin_bp, "end": positions + bin_bp},
    }
    if signs is not None:
        edges = np.flatnonzero(np.diff(signs, prepend=0, append=0))
        labels = np.where(signs[edges[:-1]] > 0, "A", "B")
        start, end = edges[:-1] * bin_bp, edges[1:] * bin_bp
        tables["compartments"] = {"chrom": chrom, "start": start, "end": end, "label": labels}
    if loops is not None:
        tables["loops"] = {}
        for anchor, starts in zip("12", loops.T * bin_bp, strict=True):
            tables["loops"] |= {f"chrom{anchor}": chrom, f"start{anchor}": starts, f"end{anchor}": starts + bin_bp}
    return tables


def _resolve_domain_length(length: int | str | None, default: str, bin_bp: int) -> int:
    """Return a length in whole bins. The defaults grow where the smallest domain would span under two bins."""
    factor = max(1, 2 * bin_bp / parse_length(defaults.SMALLEST))
    length_bp = round(factor * parse_length(default)) if length is None else parse_length(length)
    return length_bp // bin_bp * bin_bp


@expand_options
def simulate_map(
    *,
    length: int | str = defaults.LENGTH,
    resolution: int | str = defaults.RESOLUTION,
    chromosomes: int = 1,
    depth: float = defaults.DEPTH,
    smallest: int | str | None = None,
    largest: int | str | None = None,
    nested: float = defaults.NESTED,
    pixel_noise: float = 0.0,
    flat: bool = False,
    compartments: bool = False,
    loops: float = 0.0,
    stripes: float = 0.0,
    lost: float = 0.0,
    replicate: int = 1,
    seed: int = SEED,
    **options: Unpack[OutputOptions],
) -> SimulatedMap:
    """Simulate a Hi-C map with bin bias, gaps and nested domains.

    Parameters
    ----------
    length : int or str
        Of each chromosome, in bp or as text such as "40Mb".
    resolution : int or str
        The bin size.
    chromosomes : int
        The number of chromosomes.
    depth : float
        The mean number of contacts per bin.
    smallest, largest : int or str, optional
        The range of the domains' lengths. By default 150 kb to 900 kb, or 2 to 12 bins where that is longer.
    nested : float
        The fraction of the domains that have sub-domains.
    pixel_noise : float
        The relative noise beyond counting, such as 0.1.
    flat : bool
        Plant no domains.
    compartments : bool
        Plant A and B compartments too. Contacts then span each chromosome.
    loops : float
        The fraction of the domains with a loop at their corner. Half as many more loops lie inside domains.
    stripes : float
        The fraction of the domains' edges with a stripe.
    lost : float
        Remove about this fraction of the outermost domains' boundaries, up to 0.5: a mutant of the same `seed`.
    replicate : int
        Another number gives other reads from the same structure.
    seed : int
        Sets the structure: the domains, compartments, bias and gaps.
    **options
        `output` and `force`, as for any analysis.

    Returns
    -------
    SimulatedMap
        The map, and its ground truth.

    Examples
    --------
    >>> hiclear.simulate_map(length="5Mb")
    <SimulatedMap: 25 domains and 18 boundaries>
    """
    bin_bp = parse_length(resolution)
    parameters = SimulatedMapParameters(
        length=parse_length(length),
        resolution=bin_bp,
        chromosomes=chromosomes,
        depth=depth,
        flat=flat,
        smallest=_resolve_domain_length(smallest, defaults.SMALLEST, bin_bp),
        largest=_resolve_domain_length(largest, defaults.LARGEST, bin_bp),
        nested=nested,
        pixel_noise=pixel_noise,
        compartments=compartments,
        loops=loops,
        stripes=stripes,
        lost=lost,
        replicate=replicate,
        seed=seed,
    )
    _validate_parameters(parameters)
    run = Run(SimulatedMap, {}, options)
    chroms = [f"chr{number + 1}" for number in range(chromosomes)]
    bin_count = parameters["length"] // bin_bp
    pixels = []
    truth = []
    for index, seed_sequence in enumerate(np.random.SeedSequence(seed).spawn(chromosomes)):
        planted, signs, loop_bins = _simulate_chromosome(parameters, seed_sequence)
        rows = convert_band_to_rows(planted.counts, index * bin_count)
        pixels.append(Pixels(rows.get_row_indices(), rows.columns, rows.values))
        truth.append(_build_truth_tables(chroms[index], planted.domains, signs, loop_bins, bin_bp))
    tables = {name: pd.concat([pd.DataFrame(part[name]) for part in truth], ignore_index=True) for name in truth[0]}
    bins = build_uniform_bins("the simulation", dict.fromkeys(chroms, bin_count * bin_bp), bin_bp)
    result = SimulatedMap(run.create_record(parameters=parameters), **({"compartments": None, "loops": None} | tables))
    result.map = MemoryMap("the simulated map", bins, concatenate_pixels(pixels))
    return run.finish(result)
