"""Writes breast_cancer.csv beside this script. Needs scikit-learn, which ships the data."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

features, target = load_breast_cancer(return_X_y=True, as_frame=True)
malignant = (target == 0).astype(int)
folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(features, malignant))
models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "forest": RandomForestClassifier(200, random_state=0),
    "naive_bayes": GaussianNB(),
}

table = pd.DataFrame({"diagnosis": np.where(malignant, "malignant", "benign"), "fold": 0})
for number, (_, held_out) in enumerate(folds, 1):
    table.loc[held_out, "fold"] = number
for name, model in models.items():
    table[name] = cross_val_predict(model, features, malignant, cv=folds, method="predict_proba")[:, 1]
table["mean_radius"] = features["mean radius"]
table.to_csv(Path(__file__).with_name("breast_cancer.csv"), index=False, float_format="%.6g", lineterminator="\n")
