"""The sign of the score: tracks, their conflicts with the map, and patterns that stay unsigned."""

import numpy as np
import pandas as pd
import pytest
from compartments.plaid import (
    RESOLUTION_BP,
    call_compartments,
    compute_accuracy,
    compute_mean_map,
    create_track,
    draw_states,
    get_distances,
    get_skip_reason,
    sample_counts,
    simulate_matrix,
    write_cooler,
)
from scipy.linalg import block_diag

import hiclear
from hiclear.core.errors import InputError

STATES = draw_states()


def test_a_track_that_contradicts_the_map_is_rejected_unless_trusted():
    matrix = simulate_matrix(STATES)
    with pytest.raises(InputError, match=r"column value contradicts the map on chr1.*--trust-phase"):
        call_compartments(matrix, phase=create_track(-STATES))
    result = call_compartments(matrix, phase=create_track(-STATES), trust_phase=True)
    assert compute_accuracy(result.bins, -STATES) > 0.99
    assert result.run["chromosomes"]["chr1"]["sign"] == "track"


def test_a_track_that_is_inverted_on_one_chromosome_phases_only_the_others(tmp_path):
    chroms = ["chr1", "chr2", "chr3", "chr4"]
    path = write_cooler(
        tmp_path / "map.cool", block_diag(*[simulate_matrix(STATES[:400])] * 4), dict.fromkeys(chroms, 400)
    )
    track = pd.concat(create_track(STATES[:400] * (-1 if chrom == "chr3" else 1), chrom) for chrom in chroms)
    result = hiclear.compartments(path, phase=track)
    assert set(result.bins["chrom"]) == {"chr1", "chr2", "chr4"}
    assert set(result.unphased["chrom"]) == {"chr3"}
    assert "contradicts" in result.run["chromosomes"]["chr3"]["skipped"]


def test_the_rule_for_mammals_needs_their_distance_decay():
    """As in the fly, compartments are short, B is enriched at short range, and the decay is steepest there."""
    states = draw_states(1800)[::3]
    distance = get_distances(len(states))
    matrix = sample_counts(compute_mean_map(states, short_range_effect=-0.15) * (1 + 30 / (1 + distance**2)))
    assert "distance decay" in get_skip_reason(call_compartments(matrix))
    assert compute_accuracy(call_compartments(matrix, phase=create_track(states)).bins, states) > 0.9


def test_an_unclear_sign_leaves_the_unsigned_score_and_can_be_rerun(cli, tmp_path):
    path = write_cooler(tmp_path / "map.cool", simulate_matrix(STATES[:300]), {"chr1": 300})
    outcome = cli("compartments", path, "-o", tmp_path / "out")
    assert outcome.exit_code == 1
    assert "unphased_score.bedgraph" in outcome.output
    unphased = hiclear.load(tmp_path / "out").unphased
    assert abs(np.mean(np.sign(unphased["score"]) * STATES[:300])) > 0.98

    bases = np.where(STATES[:300] > 0, "GCGA", "ATAC")
    (tmp_path / "genome.fa").write_text(">1\n" + "".join(base * (RESOLUTION_BP // 4) for base in bases.tolist()))
    outcome = cli("compartments", path, "--phase", tmp_path / "genome.fa", "-o", tmp_path / "out")
    assert "phased by the GC content of" in outcome.output
    assert compute_accuracy(hiclear.load(tmp_path / "out").bins, STATES[:300]) > 0.99
    assert not (tmp_path / "out/unphased_score.bedgraph").exists()
    assert "--force" in cli("compartments", path, "-o", tmp_path / "out").output


def test_intervals_that_tile_the_genome_are_rejected():
    with pytest.raises(InputError, match="tile the genome"):
        call_compartments(simulate_matrix(STATES), phase=create_track(STATES).drop(columns="value"))
