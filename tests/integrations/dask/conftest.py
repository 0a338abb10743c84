import pytest

from tests.holding import little_room


@pytest.fixture(autouse=True)
def _held(request, monkeypatch):
    """Few rows would be gathered in memory. Here they stay held, in parts of a module's `PART_ROWS`."""
    monkeypatch.setattr("fastmetrics.integrations.dask.DASK_LIMIT", 1)
    monkeypatch.setattr("fastmetrics.analysis.holding.DASK_LIMIT", 1)
    with little_room(getattr(request.module, "PART_ROWS", 80)):
        yield
