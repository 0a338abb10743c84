"""Several scores of one table, each on the rows that have it."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.errors import InputError, listing, mention
from fastmetrics.kernels.compiler import Array


class Markers(dict[str, Columns]):
    """Each score on its own complete rows, by name. `n_omitted` counts all who are not among those."""

    def __init__(self, labelled: Mapping[str, Columns], gaps: Mapping[str, Array]) -> None:
        """`labelled` has every row with a label, and any number at all in the rows that `gaps` marks."""
        self._labelled = labelled
        self._gaps = gaps
        super().__init__({name: self.common([name])[name] for name in labelled})

    def common(self, names: Sequence[str]) -> dict[str, Columns]:
        """These scores on the rows that have them all."""
        lacking = np.logical_or.reduce([self._gaps[name] for name in names])
        if lacking.all():
            which = "a value in" if len(names) == 1 else "a value in each of"
            raise InputError(
                f"No row has a label and {which} {listing(list(names))}; ", mention("leave out such a {y_score}.")
            )
        return {name: _without(self._labelled[name], lacking) for name in names}


def _without(columns: Columns, lacking: Array) -> Columns:
    if not lacking.any():
        return columns
    kept = columns.take(~lacking)
    return kept._replace(n_omitted=columns.n_omitted + columns.n_people - kept.n_people)
