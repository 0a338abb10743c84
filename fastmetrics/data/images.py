"""The independent units of masks. The cells of one image are alike, so intervals and tests draw on whole images."""

from typing import Any

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes
from fastmetrics.data.masks import is_mask, shape_of
from fastmetrics.data.nesting import outer_of_each
from fastmetrics.data.tables import ColumnPicker
from fastmetrics.errors import InputError


def cluster_or_images(cluster: Any, y_true: Any, data: Any) -> Any:
    """The clusters that the user named or else, for masks, a key for each image."""
    if cluster is not None:
        return cluster
    shape = shape_of(ColumnPicker(data).pick(y_true, "y_true"))
    if not is_mask(shape):
        return None
    if shape[0] == 1:
        raise InputError(
            f"y_true has shape {shape}: a single image, whose cells are not independent. An interval or a test needs "
            "several images along the first axis, or parts of this one that are independent as cluster=."
        )
    return np.arange(shape[0], dtype=np.int32)


def with_whole_groups(columns: Columns) -> Columns:
    """For a mean over groups, whose clusters are images: groups that span several images are the units themselves."""
    if columns.clusters is None or columns.groups is None:
        return columns
    codes, keys = group_codes(columns.groups)
    _, n_spanning = outer_of_each(codes, len(keys), columns.clusters.values)
    return columns._replace(clusters=None) if n_spanning else columns
