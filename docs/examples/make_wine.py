"""Writes wine.csv: what two models say, out of fold, of the wines that scikit-learn ships."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

features, numbers = load_wine(return_X_y=True)
cultivars = np.array(["first", "second", "third"])[numbers]
table = pd.DataFrame({"cultivar": cultivars})
table["tree"] = cross_val_predict(DecisionTreeClassifier(max_depth=2, random_state=0), features, cultivars)
chances = cross_val_predict(GaussianNB(), features, cultivars, method="predict_proba")
table[["prob_first", "prob_second", "prob_third"]] = chances
table.to_csv(Path(__file__).with_name("wine.csv"), index=False, float_format="%.6g")
