"""Reading the column of `--cluster`."""

from dataclasses import replace

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.vectors import join
from fastmetrics.errors import InputError
from fastmetrics.files.categories import GroupColumn
from fastmetrics.files.reader import MissingValueError, Opener, Reader, Request
from fastmetrics.kernels.compiler import Array


class ClusteredReader(Reader):
    """Reads the cluster as one more key, but one that no row may lack."""

    def __init__(self, request: Request, cluster: str, opener: Opener) -> None:
        self.cluster = cluster
        super().__init__(replace(request, by=list(dict.fromkeys([*request.keys, cluster]))), opener)
        self.keys = [*map(GroupColumn, request.keys), GroupColumn(cluster, holds_ids=True)]
        self.key_codes = [[] for _ in self.keys]
        self.by = request.keys

    def whole(self) -> list[Columns]:
        models = super().whole()
        clusters = self.keys[-1].vector(join(self.key_codes[-1]))
        models = [columns._replace(clusters=clusters) for columns in models]
        return models if clusters.missing is None else self._without(clusters.missing, models)

    def _without(self, lacking: Array, models: list[Columns]) -> list[Columns]:
        if lacking.all():
            raise InputError(f"No row has a value in {self.cluster!r}; choose another --cluster.")
        if self.request.nan_policy == "raise":
            first = self.where_kept(int(lacking.argmax()), self.cluster)
            raise MissingValueError(
                f"Column {self.cluster!r} has a missing value in {np.count_nonzero(lacking):,} of its rows, the first "
                f"at {first}. Fill them in, or leave them out with --drop-missing."
            )
        self.n_omitted += models[0].take(lacking).n_people
        self.score_gaps = [[join(parts)[~lacking]] if parts else [] for parts in self.score_gaps]
        return [columns.take(~lacking)._replace(n_omitted=self.n_omitted) for columns in models]
