"""Looking up the views of a result through the registry of analyses."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from hiclear.core.arguments import get_source_name, to_list
from hiclear.core.errors import InputError
from hiclear.io.output.atomic import RUN_FILE
from hiclear.pipeline import registry
from hiclear.pipeline.loading import is_result, resolve_result
from hiclear.pipeline.results import Result
from hiclear.viz.views import MAX_COLLECTION_PANELS, CollectionViews, Views

logger = logging.getLogger(__name__)


def get_views(result: Any) -> Any:
    """Return the `VIEWS` of the analysis that produced `result`."""
    return registry.find_analysis(result).import_module("views").VIEWS


def _has_views(analysis: registry.Analysis, views_class: type) -> bool:
    return analysis.has_module("views") and isinstance(analysis.import_module("views").VIEWS, views_class)


def resolve_drawable_result(source: Any, views_class: type = Views) -> Any:
    """Return the result that `source` is or stores. Raise `InputError` unless its views are a `views_class`."""
    result = resolve_result(source, object)
    with suppress(LookupError):
        if _has_views(registry.find_analysis(result), views_class):
            return result
    # Only the error message needs the views of every analysis, which are slow to import.
    drawable = [analysis.get_result_class() for analysis in registry.ANALYSES if _has_views(analysis, views_class)]
    return resolve_result(source, *drawable)


def _load_collection(source: Any) -> Any:
    """Return the collection that `source` is or stores, or else None. Unlike other results, it has no `run.json`."""
    if isinstance(source, Result):
        return source if _has_views(registry.find_analysis(source), CollectionViews) else None
    return resolve_drawable_result(source) if is_result(source) and not Path(source, RUN_FILE).exists() else None


def expand_collection(source: Any, labels: Sequence[str]) -> Any:
    """Return the members of a `source` that is one collection, such as a batch, and any other `source` unchanged."""
    sources = to_list(source)
    collection = _load_collection(sources[0]) if len(sources) == 1 else None
    if collection is None:
        return source
    members = get_views(collection).list_members(collection)
    if not members:
        raise InputError(f"{get_source_name(source, 'samples')}: has no finished sample; see its summary.tsv")
    if len(members) > MAX_COLLECTION_PANELS:
        message = "The figure shows the first %d of %d samples. To choose others, give their directories."
        logger.warning(message, MAX_COLLECTION_PANELS, len(members))
    shown_members = dict(islice(members.items(), MAX_COLLECTION_PANELS))
    return list(shown_members.values()) if labels else shown_members
