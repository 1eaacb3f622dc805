"""The result of `compare --loops`."""

from hiclear.analyses.compare.study_result import StudyResult


class LoopChanges(StudyResult):
    """The changes of loops from condition a to condition b.

    Attributes
    ----------
    loop_enrichment_by_condition : DataFrame
        A row for each loop of the pooled maps: a `q_value`, `enrichment_a`, `enrichment_b` and the class `change`.
    loop_enrichment_by_sample : DataFrame
        The same rows, with a column for each map: a1, a2, b1 and so on.
    global_effects : DataFrame
        The genome-wide strength of loops as a `ratio` to that in a, with its 95% confidence interval.
    run : dict
        What `run.json` records.
    """
