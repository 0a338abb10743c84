"""The sort and the cumulative pass. Start at `plain.py`; `compiled/` is the same, tuned."""
