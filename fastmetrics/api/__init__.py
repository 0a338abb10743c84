"""The public functions. Each only chains the stages."""
