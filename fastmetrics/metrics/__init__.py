"""What is measured: each metric holds its options and its computation, and asks a sample for what it needs."""
