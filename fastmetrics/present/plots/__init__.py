"""The drawing behind `fastmetrics.plots`."""

from fastmetrics.errors import needs

with needs("matplotlib"):
    import matplotlib  # noqa: F401
