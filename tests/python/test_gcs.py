"""The archive on gs://, written to and served from a fake-gcs-server on loopback."""

import contextlib
import os
import re
import subprocess

import requests
from cluster import Keyspace, eventually, free_port, printed_by
from expiring import get
from relay import relay

ROWS = "/v1/sites/HQ/readings?match=*&from=2026-03-01&to=2026-03-04&limit=9000"


def as_if_signed(data):
    """The server takes a PUT of the XML API, which Google's own takes as it is, only at a signed URL."""
    return re.sub(rb"^PUT (\S+)", rb"PUT \1?X-Goog-Algorithm=none", data)


def with_etag(data):
    """Unlike Google's, the server's reply to that PUT has no ETag, which `object_store` needs."""
    head = data.partition(b"\r\n\r\n")[0]
    if head.startswith(b"HTTP/1.1 200 OK") and b"etag:" not in head.lower():
        return data.replace(b"\r\n", b'\r\nETag: "written"\r\n', 1)


def answers(url):
    with contextlib.suppress(requests.ConnectionError):
        return requests.get(url, timeout=60).ok


def test_days_are_written_merged_and_served(tmp_path):
    keyspace, port = Keyspace(), free_port()
    keyspace.run("init")
    keyspace.load_readings(tmp_path, points=2, days=2)
    (tmp_path / "buckets/lake").mkdir(parents=True)
    with relay(port, on_request=as_if_signed, on_reply=with_etag) as public:
        command = [printed_by("fake-gcs"), "-scheme", "http", "-host", "127.0.0.1", "-port", str(port)]
        command += ["-backend", "memory", "-data", tmp_path / "buckets", "-public-host", f"127.0.0.1:{public}"]
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("GOOGLE_", "GCE_"))}
        variables |= {"GOOGLE_BASE_URL": f"http://127.0.0.1:{public}", "GOOGLE_BEARER_TOKEN": "any"}
        with subprocess.Popen([*command, "-log-level", "error"]) as server:
            try:
                eventually("its start", lambda: answers(f"http://127.0.0.1:{port}/storage/v1/b"))
                keyspace.run("archive", "gs://lake/some/prefix", env=variables)
                keyspace.cql(
                    "INSERT INTO KS.readings_by_point_day (site, point_id, day, ts, value)"
                    " VALUES ('HQ', 'P0', '2026-03-01', '2026-03-01 00:00:01Z', -1)"
                )
                assert "1 day written" in keyspace.run("archive", "gs://lake/some/prefix", env=variables).stderr
                with keyspace.serve() as api:
                    before = get(api + ROWS)
                keyspace.cql("TRUNCATE KS.readings_by_point_day")
                with keyspace.serve("--archive", "gs://lake/some/prefix", env=variables) as api:
                    eventually("a first listing", lambda: answers(api + ROWS))
                    assert (get(api + ROWS), len(before["rows"])) == (before, 2 * 2 * 1440 + 1)
            finally:
                server.kill()
