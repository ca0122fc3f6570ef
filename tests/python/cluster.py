"""A keyspace of a test's own on the local Cassandra, and the binary's commands on it."""

import contextlib
import functools
import os
import socket
import subprocess
import time
import uuid
from pathlib import Path

import requests
from cassandra.cluster import Cluster

ROOT = Path(__file__).parents[2]
BINARY = os.path.abspath(os.environ["TRENDGATE_BIN"])
PORT = int(os.environ.get("CASSANDRA_PORT", 9042))


@functools.cache
def session():
    cluster = Cluster(["127.0.0.1"], port=PORT, schema_metadata_enabled=False, token_metadata_enabled=False)
    return cluster.connect()


def printed_by(script, *arguments):
    """The one line that a script of the repository prints."""
    return subprocess.check_output([ROOT / "scripts" / script, *arguments], text=True).strip()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(what, holds):
    """Waits for something that must come to pass. The bound only keeps a failure from hanging."""
    deadline = time.monotonic() + 180
    while not (found := holds()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.02)
    return found


class Keyspace:
    def __init__(self):
        self.name = f"py_{uuid.uuid4().hex}"
        self.flags = ["--nodes", f"127.0.0.1:{PORT}", "--keyspace", self.name]

    def create(self):
        self.cql("CREATE KEYSPACE KS WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}")
        return self

    def cql(self, statement):
        """KS stands for the keyspace."""
        return [tuple(row) for row in session().execute(statement.replace("KS", self.name), timeout=120)]

    def command(self, *arguments):
        return [BINARY, *map(str, arguments), *self.flags]

    def run(self, *arguments, fails=False, **options):
        """Returns the finished process."""
        process = subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=300, **options)
        assert (process.returncode != 0) == fails, process.stderr
        assert "panicked" not in process.stderr
        return process

    @contextlib.contextmanager
    def serve(self, *flags, **options):
        """Gives the URL of a service that is ready."""
        command = self.command("serve", "--listen", "127.0.0.1:0", "--log-level", "warn", *flags)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as service:
            try:
                url = service.stdout.readline().split()[-1]
                eventually("readiness", lambda: requests.get(f"{url}/readyz", timeout=60).ok)
                yield url
            finally:
                service.terminate()

    def load_readings(self, folder, points, days):
        """A reading a minute from 2026-03-01 on. Returns how many."""
        lines = ["ts," + ",".join(f"P{point}" for point in range(points))]
        for minute in range(days * 1440):
            values = (str((minute * 7919 + point * 104729) % 100_003 / 8) for point in range(points))
            lines.append(f"{1_772_323_200_000 + minute * 60_000},{','.join(values)}")
        path = folder / "readings.csv"
        path.write_text("\n".join(lines))
        self.run("load", "readings", path, "--site", "HQ")
        return points * days * 1440
