from contextlib import contextmanager
from unittest import mock

from distributed import Client, LocalCluster


@contextmanager
def local_client(workers=2):
    """Worker processes that listen on loopback alone."""
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "processes": True, "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    # A cluster leaves OMP_NUM_THREADS=1 in its caller's environment.
    with (
        mock.patch.dict("os.environ"),
        LocalCluster(n_workers=workers, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        yield client
