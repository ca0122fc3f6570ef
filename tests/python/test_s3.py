"""`trendgate archive` to a real MinIO, read back by DuckDB and by `serve`."""

import random
import re
import signal
import string
import subprocess
import time

import pytest
import requests
from cluster import ROOT, Keyspace, eventually, free_port
from expiring import PAGED, PATHS, PUMP, SITE, Expiring, get, pages
from minio import running_minio
from relay import relay

DAYS = "SELECT day::text, count(*), sum(value) FROM '{}/readings_by_point_day/*/*.parquet' GROUP BY day ORDER BY day"


@pytest.fixture(scope="module")
def keyspace(tmp_path_factory):
    keyspace = Keyspace()
    keyspace.run("init")
    keyspace.load_readings(tmp_path_factory.mktemp("rows"), points=3, days=12)
    return keyspace


def stored_days(keyspace):
    """The values are eighths, so their sums are exact."""
    days = {}
    for day, value in keyspace.cql("SELECT day, value FROM KS.readings_by_point_day"):
        days.setdefault(str(day), []).append(value)
    return sorted((day, len(values), sum(values)) for day, values in days.items())


def test_counts_and_sums_equal_cassandras_also_after_a_kill(keyspace, minio):
    url, expected = f"{minio.new_bucket()}/some/prefix", stored_days(keyspace)
    command = keyspace.command("archive", url, "--max-rows-per-s", 5000)
    with subprocess.Popen(command, env=minio.variables, stderr=subprocess.PIPE, text=True) as slow:
        next(line for line in slow.stderr if "/day=" in line)
        slow.kill()
    assert set() < set(minio.duckdb(DAYS.format(url))) < set(expected)
    for flags in ([], ["--from", "2026-03-05"]):
        keyspace.run("archive", url, *flags, env=minio.variables)
        assert minio.duckdb(DAYS.format(url)) == expected

    query = re.search(r"```sql\n(.*?)```", (ROOT / "docs/archive.md").read_text(), re.DOTALL)[1]
    rows = minio.duckdb(query.replace("/srv/lake", url))
    assert [row[:3] for row in rows] == [
        ("P0", "2026-03-01", 1440),
        ("P1", "2026-03-01", 1440),
        ("P2", "2026-03-01", 1440),
    ]


def test_a_day_of_several_parts_goes_up_and_comes_back(minio, tmp_path):
    keyspace = Keyspace().create()
    keyspace.cql("CREATE TABLE KS.notes (who text, at timestamp, note text, PRIMARY KEY (who, at))")
    noise = random.Random(1)
    for at in range(100):
        note = "".join(noise.choices(string.ascii_lowercase, k=200_000))
        keyspace.cql(f"INSERT INTO KS.notes (who, at, note) VALUES ('a', {at}, '{note}')")
    config = tmp_path / "notes.toml"
    config.write_text(
        '[tables.notes]\nsource = "notes"\nkeys = [{ name = "who", type = "text" }]\n'
        'time = { name = "at", type = "timestamp" }\nfields = [{ name = "note", type = "text" }]'
    )
    url, expected = minio.new_bucket(), keyspace.cql("SELECT note FROM KS.notes")
    for _ in range(2):
        keyspace.run("archive", url, "--config", config, "--to", "now", "--page-rows", 10, env=minio.variables)
        assert minio.duckdb(f"SELECT note FROM '{url}/notes/*/*.parquet'") == expected
        keyspace.cql("DELETE FROM KS.notes WHERE who = 'a' AND at < 50")


def test_failures_are_clear_and_show_no_secret(keyspace, minio):
    bucket = minio.new_bucket()
    for url, changes, words in [
        (bucket, {"AWS_SECRET_ACCESS_KEY": "wrong"}, "the credentials are wrong"),
        (bucket, {"AWS_ACCESS_KEY_ID": "nobody"}, "the credentials are wrong"),
        (bucket, {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}, "the bucket cannot be reached"),
        (bucket, {"AWS_ENDPOINT_URL": minio.address}, "starts with http://"),
        ("s3://absent", {}, "the bucket does not exist"),
    ]:
        said = keyspace.run("archive", url, "--retry-for", "1s", env=minio.variables | changes, fails=True).stderr
        assert words in said
        assert minio.secret not in said


def through(minio, port):
    return minio.variables | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}


def test_a_run_never_overwrites_what_another_wrote_at_the_last_moment(minio):
    keyspace = Keyspace()
    keyspace.run("init")
    insert = (
        "INSERT INTO KS.readings_by_point_day (site, point_id, day, ts, value) "
        "VALUES ('HQ', '{}', '2026-03-01', '2026-03-01Z', 1)"
    )
    keyspace.cql(insert.format("A"))
    url, overtaken = minio.new_bucket(), []

    def overtake(data):
        if data.startswith(b"PUT") and b"rows.parquet" in data and not overtaken:
            overtaken.append(True)
            keyspace.cql(insert.format("B"))
            keyspace.run("archive", url, env=minio.variables)

    with relay(int(minio.address.split(":")[1]), on_request=overtake) as port:
        keyspace.run("archive", url, env=through(minio, port))
    assert minio.duckdb(DAYS.format(url)) == [("2026-03-01", 2, 2)]


def test_a_run_rides_out_ten_seconds_without_the_bucket(keyspace, minio):
    url, began = minio.new_bucket(), []

    def drop_for_a_while(data):
        if b"rows.parquet" in data or began:
            began.append(time.monotonic())
            if began[-1] < began[0] + 10:
                raise ConnectionError

    with relay(int(minio.address.split(":")[1]), on_request=drop_for_a_while) as port:
        keyspace.run("archive", url, env=through(minio, port))
    assert minio.duckdb(DAYS.format(url)) == stored_days(keyspace)


def test_expired_rows_are_served_by_reads_alone_and_an_outage_fails_only_what_needs_them(tmp_path):
    keyspace, methods = Expiring(tmp_path), set()
    with keyspace.serve() as api:
        before = {path: get(api + path) for path in PATHS}
    with running_minio(tmp_path) as minio:
        url = minio.new_bucket()
        keyspace.expire_after(lambda: keyspace.run("archive", url, env=minio.variables))
        with (
            relay(int(minio.address.split(":")[1]), on_request=lambda data: methods.add(data.split()[0])) as port,
            keyspace.serve("--archive", url, env=through(minio, port)) as api,
        ):
            eventually("a first listing", lambda: requests.get(api + PAGED[1], timeout=60).ok)
            for path, answer in before.items():
                assert get(api + path) == answer, path
            newest_first = [row for page, _ in pages(f"{api}{PAGED[1]}&limit=47") for row in page]
            assert newest_first == before[f"{PAGED[1]}&limit=9000"]["rows"]
        assert methods == {b"GET", b"HEAD"}

        with keyspace.serve("--archive", url, "--cache-mb", 0, "--deadline", "6s", env=minio.variables) as api:
            eventually("a first listing", lambda: requests.get(api + PAGED[0], timeout=60).ok)
            recent = [
                f"{SITE}/trend?point=TEMP&from=2026-01-08T12:00&to=2026-01-09",
                f"{PUMP.removesuffix('&key.pump=10') % 'rows'}&to=2026-01-09&limit=5",
            ]
            recent = {path: get(api + path) for path in recent}
            for outage in (signal.SIGSTOP, signal.SIGKILL):
                minio.process.send_signal(outage)
                for path in (
                    PAGED[0],
                    f"{PAGED[0]}&order=asc&format=csv",
                    f"{SITE}/trend?point=TEMP&from=2026-01-05&to=2026-01-09",
                ):
                    problem = requests.get(api + path, timeout=60).json()
                    assert (problem["code"], "the archive" in problem["detail"]) == ("archive_unavailable", True)
                missing = get(f"{api}{PAGED[0]}&limit=9000&partial=true")["missing"]
                assert {(part["from"][:10], part["to"][:10]) for part in missing if part["name"] == "TEMP"} == {
                    ("2026-01-05", "2026-01-08")
                }
                assert {path: get(api + path) for path in recent} == recent
