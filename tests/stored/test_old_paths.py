"""The table of the modules that old pickles name."""

import importlib
import pickle

import pytest

from fastmetrics.pickles import OLD_PATHS

PATHS = [(old, name) for old, (_, names) in OLD_PATHS.items() for name in names.split()]


@pytest.mark.parametrize(("old", "name"), PATHS)
def test_an_old_path_leads_to_todays_class(old, name):
    home, _ = OLD_PATHS[old]
    assert pickle.loads(f"cfastmetrics.{old}\n{name}\n.".encode()) is getattr(importlib.import_module(home), name)


def test_no_other_name_is_made_up():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("fastmetrics.inputs.labels")
    with pytest.raises(ImportError):
        from fastmetrics.inputs.columns import join_columns  # noqa: F401
