"""Every floor, ceiling and goal of the benchmark. A row's name is also what `-k` takes to run it."""

from typing import NamedTuple


class Floor(NamedTuple):
    """How many times as fast fastmetrics must be as the fastest alternative of any kind, and as the fastest library."""

    any_kind: float | None
    library: float | None = None
    goal: float | None = None


class Ceiling(NamedTuple):
    """The most that a measurement may be, as a multiple of what it is set against."""

    ratio: float | None
    goal: float | None = None


TARGETS = {
    # Against rivals
    "auc_float32": Floor(7.5, library=15, goal=15),
    "auc_float64": Floor(4.5, library=10, goal=12),
    "auc_rounded": Floor(3, library=3, goal=25),
    "auc_medium": Floor(2.2, library=5, goal=15),
    "auc_small": Floor(2.5, library=2.5, goal=6),
    "auc_weighted": Floor(8, library=8, goal=20),
    "auc_rare": Floor(4, goal=10),
    "auc_rare_tiers": Floor(1.2, goal=3),
    "auc_drop_in": Floor(3.2, library=30),
    "average_precision": Floor(6, library=15, goal=15),
    "curve_with_rates": Floor(1.5, library=5, goal=12),
    "recall_at_fpr": Floor(2, goal=8),
    "paired_delong": Floor(5, library=100, goal=12),
    "bootstrap_auc": Floor(10, library=25, goal=25),
    "group_auc_integer_keys": Floor(5, goal=12),
    "group_auc_text_keys": Floor(2.5, goal=15),
    "by_group_table": Floor(2.7, library=100, goal=12),
    "accumulator_batches": Floor(1.2, library=8, goal=20),
    "torch_multilabel_epoch": Floor(1, library=1, goal=40),
    "torch_cuda_epoch": Floor(None),
    "macro_ap_labels": Floor(1.5, goal=5),
    "macro_ap_drop_in": Floor(1.5, goal=5),
    "macro_auc_classes": Floor(1.5, goal=5),
    "screen_csr": Floor(3, goal=10),
    "screen_csc": Floor(3, goal=10),
    "by_column_markers": Floor(2.5, library=1, goal=6),
    # Against a sort, or another call of ours
    "sort_all_threads": Ceiling(0.95, goal=0.25),
    "sort_one_thread": Ceiling(1.4, goal=0.45),
    "sort_one_thread/evaluate": Ceiling(None),
    "sort_no_avx512": Ceiling(None),
    "sort_no_avx512/evaluate": Ceiling(None),
    "sort_generic": Ceiling(None),
    "sort_generic/evaluate": Ceiling(None),
    "sort_plain": Ceiling(None),
    "sort_plain/evaluate": Ceiling(None),
    "evaluate_large": Ceiling(1.4, goal=1.1),
    "evaluate_small": Ceiling(15, goal=5),
    "measure_small": Ceiling(3, goal=1.2),
    "curve_counts_alone": Ceiling(0.1),
    "clustered_delong": Ceiling(3, goal=1.5),
    "group_intervals": Ceiling(3),
    "benchmark_of_models": Ceiling(3),
    "bootstrap_ks": Ceiling(3, goal=1.5),
    "bootstrap_best_youden": Ceiling(3, goal=1.5),
    # Other inputs, against the usual one
    "arrow_whole": Ceiling(1.15),
    "arrow_boolean": Ceiling(1.15),
    "arrow_chunks": Ceiling(1.2, goal=1.0),
    "sorted_scores": Ceiling(1.5),
    "reversed_scores": Ceiling(1.5),
    "constant_scores": Ceiling(1.5),
    "few_positives": Ceiling(1.5),
    "heavy_tailed_scores": Ceiling(1.5),
    "saturated_scores": Ceiling(1.5),
    "overconfident_scores": Ceiling(1.5),
    "calibration": Ceiling(20, goal=6),
    "int64_labels": Ceiling(1.5),
    "float64_labels": Ceiling(1.5),
    "periods_against_dates": Ceiling(3),
    "refusal_against_reading": Ceiling(5),
    "terminal_against_pipe": Ceiling(3),
    # Files
    "csv_numbers": Ceiling(1.5),
    "csv_text": Ceiling(1.5),
    "join_integer_ids": Ceiling(2),
    "join_integer_ids_shuffled": Ceiling(2),
    "join_text_ids": Ceiling(3),
    "join_text_ids_shuffled": Ceiling(3),
    "join_parquet_long_ids": Ceiling(2),
    "join_parquet_text_ids": Ceiling(3),
    "report_size": Ceiling(1),
    "parquet_100m": Ceiling(3),
    "parquet_100m/peak": Ceiling(1),
    "parquet_100m/dask_1": Ceiling(None),
    "parquet_100m/dask_2": Ceiling(None),
    "parquet_300m": Ceiling(1),
    # Memory
    "memory_of_auc": Ceiling(1),
    "memory_of_evaluate": Ceiling(1),
    "memory_of_plain_engine": Ceiling(None),
    "memory_of_macro_ap": Ceiling(0.25),
    "memory_of_macro_ap/drop_in": Ceiling(0.25),
    "memory_of_screen_csr": Ceiling(0.25),
    "memory_of_screen_csc": Ceiling(0.25),
    # A process with an empty compile cache
    "first_auc_1m": Ceiling(2, goal=1.2),
    "first_auc_1m/scikit-learn": Ceiling(1),
    "first_auc_10m": Ceiling(1.3, goal=0.8),
    "first_auc_10m/scikit-learn": Ceiling(1),
    "first_summary": Ceiling(3, goal=1.5),
    "first_evaluate": Ceiling(1),
    "first_by_group": Ceiling(1),
    "first_compare": Ceiling(1),
    "first_small_matrix": Ceiling(1),
    "first_large_matrix": Ceiling(1),
    "first_bootstrap": Ceiling(1),
    "first_torch_epoch": Ceiling(1),
    "first_torch_epoch/whole": Ceiling(1),
    "first_torch_multilabel_epoch": Ceiling(1),
    "first_torch_multilabel_epoch/whole": Ceiling(1),
    "light_import": Ceiling(0),
    "cold_process": Ceiling(2.5, goal=1.5),
    "cold_command": Ceiling(1.5, goal=0.8),
    "first_compile": Ceiling(1),
    "warmup": Ceiling(None),
    # Ten times the job
    "growth_rows": Ceiling(13),
    "growth_screen_rows": Ceiling(15),
    "growth_screen_columns": Ceiling(15),
    "growth_memory": Ceiling(11),
    "growth_named_columns": Ceiling(15),
    "growth_matrix_rows": Ceiling(15),
    "growth_array_columns": Ceiling(15),
    "growth_table_columns": Ceiling(15),
    "growth_mixed_batches": Ceiling(15),
    "growth_merges": Ceiling(15),
    "growth_torch_exact": Ceiling(15),
    "growth_torch_binned": Ceiling(15),
    "growth_terminal_groups": Ceiling(15),
    "growth_period_keys": Ceiling(15),
    "growth_refused_labels": Ceiling(15),
    "growth_blank_rows": Ceiling(15),
}
