"""The binary that TRENDGATE_BIN names, serving data from the local Cassandra."""

import contextlib

import pytest
from cluster import Keyspace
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
    with keyspace.serve(*flags) as url:
        yield url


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
