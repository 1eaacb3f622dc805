"""The result of `compare --samples`."""

from hiclear.analyses.compare.study_result import StudyResult


class StudyChanges(StudyResult):
    """The differences between the conditions of a sample sheet. A table is None if the run compared another feature.

    Attributes
    ----------
    strength_by_condition, domain_enrichment_by_condition, score_by_condition, loop_enrichment_by_condition : DataFrame
        For boundaries, domains, compartment bins and loops: a row for each consensus site, with the `q_value` of any
        local difference, a column for each condition, the class `change` and, given times, the trend test.
    strength_by_sample, domain_enrichment_by_sample, score_by_sample, loop_enrichment_by_sample : DataFrame
        The same rows, with a column for each sample.
    global_effects : DataFrame
        Each condition's genome-wide strength as a `ratio` to the first condition's, with its 95% confidence interval.
    strength_tracks : DataFrame
        Each condition's boundary strength along the genome.
    average_maps : DataFrame
        Pileups of each condition's observed / expected contacts around the boundaries; see `average_map`.
    run : dict
        What `run.json` records.
    """
