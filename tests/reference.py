"""Values from R and scikit-learn on public data. The data's licence keeps them outside this repository."""

import json
import os
from pathlib import Path

import pytest
from pyarrow import csv

FOLDER = Path(os.environ.get("FASTMETRICS_REFERENCE", Path(__file__).parents[2] / "shared" / "reference"))
ABSENT = pytest.mark.skip(reason="the reference data is absent")


class Block:
    def __init__(self, study, block):
        self.study, self.params, self.values = study, block["params"], block["values"]
        self.scores, self.tolerance, self.kind = block["scores"], block["tolerance"], block["kind"]
        self.options = {"pos_label": block["positive"]}

    @property
    def all_data(self):
        data = csv.read_csv(FOLDER / self.study["file"]).to_pandas().dropna(subset=self.scores)
        label = self.study["label"]
        if self.options["pos_label"] is not None:
            data["y"] = data[label] == self.options["pos_label"]
        return data

    @property
    def data(self):
        data = self.all_data
        return data[data[self.params["by"]] == self.params["group"]] if "group" in self.params else data

    @property
    def rows(self):
        return self.data["y"], self.data[self.scores[0]]

    def check(self, expected=None, **found):
        for name, value in found.items():
            wanted = float((expected or self.values)[name])
            assert value == wanted or abs(value - wanted) <= self.tolerance["abs"] + self.tolerance["rel"] * abs(wanted)


def blocks(*kinds):
    """Parametrises a test over the blocks of these kinds."""
    studies = [json.loads(path.read_text()) for name in ("asah", "hiv", "wine") for path in FOLDER.glob(f"{name}.json")]
    found = [Block(study, block) for study in studies for block in study["results"] if block["kind"] in kinds]
    assert found or not studies
    return pytest.mark.parametrize("block", found or [pytest.param(None, marks=ABSENT)])
