"""Every route against an oracle, on generated inputs. The tests run a slice; this is the whole:

    NUMBA_BOUNDSCHECK=1 python -m tests.stress.run 100000

A seed decides the check, the input and the settings, so `python -m tests.stress.run 1 --first SEED` repeats one input.
"""

import argparse
import sys
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from fastmetrics.changeover import change_now
from tests.stress import calibration as stress_calibration
from tests.stress import groups as stress_groups
from tests.stress import matrices as stress_matrices
from tests.stress import streams as stress_streams
from tests.stress import uncertainty as stress_uncertainty
from tests.stress import whole as stress_whole
from tests.stress.inputs import MOST_FEW_ROWS, log_uniform
from tests.stress.sizes import random_settings

SHARES = {
    stress_whole.areas: 6,
    stress_whole.operating_points: 5,
    stress_whole.evaluation: 5,
    stress_whole.curves: 6,
    stress_whole.arrow_chunks: 2,
    stress_whole.missing_scores: 1,
    stress_whole.drop_ins: 1,
    stress_streams.accumulators: 2,
    stress_streams.spilled_file: 1,
    stress_streams.joined_files: 1,
    stress_groups.groups: 4,
    stress_groups.queries: 1,
    stress_matrices.multilabel: 3,
    stress_matrices.short_columns: 1,
    stress_matrices.markers: 1,
    stress_matrices.multiclass: 1,
    stress_matrices.predicted_classes: 1,
    stress_matrices.screening: 1,
    stress_uncertainty.delong: 3,
    stress_uncertainty.delong_by_group: 1,
    stress_uncertainty.held_delong: 1,
    stress_uncertainty.influence_by_key: 3,
    stress_uncertainty.influence_of_averages: 2,
    stress_uncertainty.bootstrap: 3,
    stress_uncertainty.other_bootstraps: 1,
    stress_calibration.calibration_sums: 1,
    stress_calibration.calibration_fits: 1,
}
"""Each check's number of turns in a round of seeds."""
TURNS = [check for check, share in SHARES.items() for _ in range(share)]

SHARE_OF_LARGE = 0.3
LARGE_ROWS = (200, 60_000)
SHARE_OF_HUGE = 0.005
HUGE_ROWS = (250_000, 1_200_000)
HUGE_CHECKS = [stress_whole.areas, stress_whole.operating_points, stress_whole.evaluation, stress_whole.curves]
ROUNDING_OF_FEW = 1e-14
ROUNDING_OF_MANY = 1e-12


class Outcome(NamedTuple):
    n_claims: int
    faults: list[str]


def holds(claim, rounding):
    found = np.asarray(claim.found)
    expected = np.asarray(claim.expected)
    if found.shape != expected.shape:
        return False
    if claim.tolerance == 0:
        return found.tolist() == expected.tolist()
    tolerance = claim.tolerance or rounding
    is_near = abs(found - expected) <= tolerance * np.maximum(abs(expected), 1)
    return bool(np.all(is_near | (np.isnan(found) & np.isnan(expected))))


def run_check(check, rng, size):
    """An exception is a fault too, since that is how a bounds check fails."""
    rounding = ROUNDING_OF_FEW if size <= MOST_FEW_ROWS else ROUNDING_OF_MANY
    n_claims = 0
    faults = []
    with random_settings(rng, size) as settings, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # few rows and undefined values are meant
        warnings.filterwarnings("error", "(overflow|invalid value|divide by zero) encountered")
        try:
            for claim in check(rng, size):
                n_claims += 1
                if not holds(claim, rounding):
                    faults.append(f"{claim.what} is {claim.found}, not {claim.expected}")
        except Exception:
            faults.append(traceback.format_exc())
    return Outcome(n_claims, [f"{check.__name__} of {size:,} rows: {fault}\n    with {settings}" for fault in faults])


def choose_size(rng, check):
    chance = rng.random()
    if chance < SHARE_OF_HUGE and check in HUGE_CHECKS:
        return log_uniform(rng, *HUGE_ROWS)
    if chance < SHARE_OF_LARGE:
        return log_uniform(rng, *LARGE_ROWS)
    return log_uniform(rng, 2, MOST_FEW_ROWS)


def run_seed(seed):
    rng = np.random.default_rng(seed)
    check = TURNS[seed % len(TURNS)]
    return run_check(check, rng, choose_size(rng, check))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--processes", type=int, help="by default, one per CPU")
    arguments = parser.parse_args()

    seeds = range(arguments.first, arguments.first + arguments.inputs)
    n_claims = 0
    n_failed = 0
    with ProcessPoolExecutor(arguments.processes, initializer=change_now) as pool:
        for seed, outcome in zip(seeds, pool.map(run_seed, seeds, chunksize=len(TURNS))):
            n_claims += outcome.n_claims
            n_failed += bool(outcome.faults)
            for fault in outcome.faults:
                print(f"Seed {seed}, {fault}", flush=True)
    if n_failed:
        sys.exit(f"{n_failed:,} of {len(seeds):,} inputs disagree with the oracle.")
    print(f"{len(seeds):,} inputs and {n_claims:,} results agree with the oracle.")


if __name__ == "__main__":
    main()
