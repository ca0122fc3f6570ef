"""The binary that TRENDGATE_BIN names, serving data from the local Cassandra."""

import contextlib
import subprocess
import time

import pytest
import requests
from cluster import BINARY, Keyspace
from minio import running_minio

ODD_ROWS = "site,point_id,ts,value,quality\nOdd,=é,2026-10-27 08:15:00.123,,1\nOdd,=é,2026-10-27 08:16,-1.5,\n"


@contextlib.contextmanager
def served(jobs, flags, rollup=True):
    """Runs the jobs on a new keyspace, and gives the URL of a service on it."""
    keyspace = Keyspace()
    for job in (["init"], *jobs):
        keyspace.run(*job)
    if rollup:
        keyspace.run("rollup")
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--log-level", "warn", *flags, *keyspace.flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            url = service.stdout.readline().split()[-1]
            while not requests.get(f"{url}/readyz", timeout=60).ok:
                time.sleep(0.1)
            yield url
        finally:
            service.terminate()


@pytest.fixture(scope="session")
def serve():
    return served


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    odd = tmp_path_factory.mktemp("data") / "odd.csv"
    odd.write_text(ODD_ROWS, encoding="utf-8")
    with served([["load", "sample"], ["load", "readings", odd]], ["--max-partitions", "2000"]) as url:
        yield url


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server
