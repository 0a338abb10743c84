"""Several models given at once."""

from collections.abc import Mapping
from typing import Any

from fastmetrics.data.tables import column_names
from fastmetrics.errors import InputError, listing

MOST_MODELS = 200


def name_models(y_score: Any, data: Any, fewest: int = 2) -> dict[Any, Any]:
    """Each model's scores, or its column of `data`, by name. Names of mixed types become text."""
    listed = data is not None and isinstance(y_score, list | tuple) and all(isinstance(n, str | int) for n in y_score)
    names = list(y_score) if listed else column_names(y_score)
    if names is None:
        raise InputError("y_score must name the models; pass a dict of scores, or a list of columns with data=.")
    has_repeats = len(set(map(str, names))) < len(names)
    if has_repeats or not fewest <= len(names) <= MOST_MODELS:
        raise InputError(f"The models are {listing(names) or 'none'}; pass {fewest} to {MOST_MODELS}, each named once.")
    alike = len(set(map(type, names))) == 1 and isinstance(names[0], str | int | float)
    keys = names if alike else [str(name) for name in names]
    scores = names if listed else [y_score[name] for name in names]
    return dict(zip(keys, scores))


def for_each_model(option: Any, names: list[Any], argument: str, default: Any) -> list[Any]:
    """An option given once for all models, or as a dict by model, where those left out take the default."""
    if not isinstance(option, Mapping):
        return [option] * len(names)
    if not set(option) <= set(names):
        raise InputError(f"{argument} has entries for {listing(option)}, but the models are {listing(names)}.")
    return [option.get(name, default) for name in names]
