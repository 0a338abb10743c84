"""Writes lab_sheet.csv beside this script: made-up patients, recorded as a laboratory would record them."""

import csv
from pathlib import Path

import numpy as np

N_PATIENTS = 160
LOWEST_MEASURED_PCT = 0.5
GRADES = np.array(["none", "mild", "moderate", "severe"])

rng = np.random.default_rng(0)
has_sepsis = rng.random(N_PATIENTS) < 0.4
inflammation = rng.normal(size=N_PATIENTS)  # shared, so that the markers are correlated


def marker(separation: float) -> np.ndarray:
    """Normal with unit variance, and higher in sepsis by `separation`."""
    return separation * has_sepsis + 0.6 * inflammation + 0.8 * rng.normal(size=N_PATIENTS)


pct = 0.6 * np.exp(marker(1.8))
crp = 40 * np.exp(0.6 * marker(0.9))
lacks_crp = rng.random(N_PATIENTS) < 0.06
columns = {
    "Patient": [f"P{number:03}" for number in range(1, N_PATIENTS + 1)],
    "Diagnosis": np.where(has_sepsis, "sepsis", "no sepsis"),
    "PCT": [f"<{LOWEST_MEASURED_PCT}" if value < LOWEST_MEASURED_PCT else f"{value:.2f}" for value in pct],
    "CRP": ["" if is_missing else f"{value:.1f}" for value, is_missing in zip(crp, lacks_crp)],
    "Imaging": GRADES[np.digitize(marker(1.2), [-0.3, 0.6, 1.5])],
    "Rapid test": np.where(marker(1.6) > 1, "reactive", "non-reactive"),
}

with Path(__file__).with_name("lab_sheet.csv").open("w", newline="", encoding="utf-8") as file:
    sheet = csv.writer(file, lineterminator="\n")
    sheet.writerow(["Suspected sepsis on admission (made-up data)"] + [""] * (len(columns) - 1))
    sheet.writerow(columns)
    sheet.writerows(zip(*columns.values()))
