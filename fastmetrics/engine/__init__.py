"""The sort and the cumulative pass: `Columns` to `Ranking` to `Blocks` to `Counts`."""
