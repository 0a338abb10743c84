"""The `fastmetrics` command."""
