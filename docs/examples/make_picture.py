"""Draws curves.png, the README's picture, beside this script."""

from pathlib import Path

from matplotlib import pyplot
from pyarrow import csv

import fastmetrics as fm
from fastmetrics import plots

here = Path(__file__).parent
study = {"data": csv.read_csv(here / "breast_cancer.csv"), "pos_label": "malignant"}
curves = {name: fm.curve("diagnosis", name, **study) for name in ("logistic", "naive_bayes", "mean_radius")}
figure, (left, middle, right) = pyplot.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
plots.roc(curves, left)
plots.precision_recall(curves, middle)
plots.confusion({"logistic, threshold 0.5": curves["logistic"].at(0.5)}, right)
figure.savefig(here / "curves.png", dpi=100)
