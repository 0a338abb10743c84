"""A proportion along a whole curve in one pass, where NumPy would take nine."""

from fastmetrics.kernels.compiler import Array, Out, kernel


@kernel
def linear_shares(tp: Array, fp: Array, part: Array, whole: Array, shares: Out) -> None:
    """`part` and `whole` each give a count as a constant, a factor of TP and one of FP. A share of nothing is 0."""
    part_at_origin, part_per_tp, part_per_fp = part[0], part[1], part[2]
    whole_at_origin, whole_per_tp, whole_per_fp = whole[0], whole[1], whole[2]
    for i in range(len(shares)):
        hits = part_at_origin + part_per_tp * tp[i] + part_per_fp * fp[i]
        trials = whole_at_origin + whole_per_tp * tp[i] + whole_per_fp * fp[i]
        shares[i] = hits / trials if trials else 0.0
