"""Writes two sheets beside this script: made-up patients, recorded as a laboratory would record them."""

import csv
from pathlib import Path

import numpy as np

LOWEST_MEASURED_PCT = 0.5
GRADES = np.array(["none", "mild", "moderate", "severe"])


def patients(rng: np.random.Generator, size: int) -> dict:
    has_sepsis = rng.random(size) < 0.4
    inflammation = rng.normal(size=size)  # shared, so that the markers are correlated

    def marker(separation: float) -> np.ndarray:
        """Normal with unit variance, and higher in sepsis by `separation`."""
        return separation * has_sepsis + 0.6 * inflammation + 0.8 * rng.normal(size=size)

    pct = 0.6 * np.exp(marker(1.8))
    crp = 40 * np.exp(0.6 * marker(0.9))
    lacks_crp = rng.random(size) < 0.06
    return {
        "Patient": [f"P{number:03}" for number in range(1, size + 1)],
        "Diagnosis": np.where(has_sepsis, "sepsis", "no sepsis"),
        "PCT": [f"<{LOWEST_MEASURED_PCT}" if value < LOWEST_MEASURED_PCT else f"{value:.2f}" for value in pct],
        "CRP": ["" if is_missing else f"{value:.1f}" for value, is_missing in zip(crp, lacks_crp)],
        "Imaging": GRADES[np.digitize(marker(1.2), [-0.3, 0.6, 1.5])],
        "Rapid test": np.where(marker(1.6) > 1, "reactive", "non-reactive"),
    }


def save(name: str, columns: dict) -> None:
    with Path(__file__).with_name(name).open("w", newline="", encoding="utf-8") as file:
        sheet = csv.writer(file, lineterminator="\n")
        sheet.writerow(["Suspected sepsis on admission (made-up data)"] + [""] * (len(columns) - 1))
        sheet.writerow(columns)
        sheet.writerows(zip(*columns.values()))


save("lab_sheet.csv", patients(np.random.default_rng(0), 160))

N_TRAINING, N_VALIDATION = 240, 190
rng = np.random.default_rng(1)
study = patients(rng, N_TRAINING + N_VALIDATION)
study["CRP"] = [value or "haemolysed" for value in study["CRP"]]
study["Rapid test"] = np.where(rng.random(N_TRAINING + N_VALIDATION) < 0.05, "equivocal", study["Rapid test"])
save("two_cohorts.csv", study | {"Cohort": ["training"] * N_TRAINING + ["validation"] * N_VALIDATION})
