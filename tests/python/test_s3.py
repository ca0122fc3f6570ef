"""`trendgate archive` to a real MinIO, read back by DuckDB."""

import random
import re
import string
import subprocess
import time

import pytest
from cluster import ROOT, Keyspace, free_port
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
