"""`trendgate archive` to a folder, read back by pyarrow and compared with plain CQL."""

import os
import subprocess
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from cluster import Keyspace, eventually

READINGS = "readings_by_point_day"
OWN_TABLE = """
[tables.pumps]
source = "pumps"
keys = [{ name = "pump", type = "int" }]
time = { name = "at", type = "bigint", unit = "us" }
bucket = { width = "1mo", tz = "Asia/Tokyo", columns = [{ name = "month", type = "text", format = "%Y-%m" }] }
shard = { name = "shard", type = "tinyint", values = [0, 1] }
clustering = [{ name = "seq", type = "uuid" }]
fields = [FIELDS]
"""
FIELDS = {"bar": "float", "day": "text", "running": "boolean", "cost": "decimal"}
MARCH = 1_772_323_200_000_000
DAY = 86_400_000_000
# It ends as a whole file does.
NOT_PARQUET = b"not Parquet\x04\0\0\0PAR1"


def rows_of(folder, *columns):
    """In the order of the files."""
    table = ds.dataset(folder, partitioning="hive").to_table(columns=list(columns))
    return [tuple(row.values()) for row in table.to_pylist()]


def archived_readings(archive):
    return rows_of(archive / READINGS, "day", "site", "point_id", "ts", "value", "quality")


def stored_readings(keyspace):
    rows = keyspace.cql(f"SELECT day, site, point_id, ts, value, quality FROM KS.{READINGS}")
    return sorted((str(day), site, point, ts.replace(tzinfo=UTC), *rest) for day, site, point, ts, *rest in rows)


@pytest.fixture
def keyspace():
    keyspace = Keyspace()
    keyspace.run("init")
    return keyspace


def insert(keyspace, point, time, value, ttl=0):
    values = f"'HQ', '{point}', '{time[:10]}', '{time}Z', {value}"
    keyspace.cql(f"INSERT INTO KS.{READINGS} (site, point_id, day, ts, value) VALUES ({values}) USING TTL {ttl}")


def test_closed_days_are_typed_sorted_and_compressed(keyspace, tmp_path):
    keyspace.load_readings(tmp_path, points=12, days=2)
    insert(keyspace, "=é\u2028", "1969-12-31 23:59:59.999", -1.5)
    expected = stored_readings(keyspace)
    insert(keyspace, "P0", f"{datetime.now(UTC):%F %T}", 1)
    keyspace.run("archive", "out", "--page-rows", 700, cwd=tmp_path)
    archive = tmp_path / "out"
    assert archived_readings(archive) == expected
    file = pq.ParquetFile(archive / READINGS / "day=2026-03-01/rows.parquet")
    assert file.schema_arrow.types == [pa.string(), pa.string(), pa.timestamp("ms", "UTC"), pa.float64(), pa.int32()]
    assert file.metadata.row_group(0).column(3).compression == "SNAPPY"
    assert "0 days written, with 0 rows; 3 days already archived" in keyspace.run("archive", archive).stderr

    # Another split of the range, with ends inside days.
    keyspace.run("archive", archive, "--to", "2026-03-01T12:00")
    keyspace.run("archive", archive, "--from", "2026-03-01T12:00", "--table", READINGS)
    assert archived_readings(archive) == expected


def test_a_second_copy_gains_late_rows_and_loses_nothing_to_expiry(keyspace, tmp_path):
    yesterday = date.fromisoformat(f"{datetime.now(UTC) - timedelta(days=1, hours=1):%F}")
    for point in "ABD":
        for hour in (1, 3, 5):
            insert(keyspace, point, f"{yesterday} 0{hour}:00", hour)
    archive = tmp_path / "out"
    keyspace.run("archive", archive)
    # More rows come than go, even within one series, so that no count shows the loss.
    for point, hour in ["A0", "A2", "A6", "B3", "C1", "C2", "E1"]:
        insert(keyspace, point, f"{yesterday} 0{hour}:00", 9)
    whole = stored_readings(keyspace)
    where = f"site = 'HQ' AND day = '{yesterday}' AND point_id"
    for point, hour in ["A1", "B5", "D1", "D3", "D5"]:
        insert(keyspace, point, f"{yesterday} 0{hour}:00", 0, ttl=1)
    keyspace.cql(f"UPDATE KS.{READINGS} USING TTL 1 SET value = 0 WHERE {where} = 'A' AND ts = '{yesterday} 03:00Z'")
    eventually("expiry", lambda: 0 not in [row[4] for row in stored_readings(keyspace)])
    assert "6 of them kept" in keyspace.run("archive", archive, "--page-rows", 2).stderr
    assert archived_readings(archive) == whole
    keyspace.run("archive", archive, "--replace")
    assert archived_readings(archive) == stored_readings(keyspace)


def test_own_table_through_changes_of_its_config(tmp_path):
    keyspace = Keyspace().create()
    keyspace.cql(
        "CREATE TABLE KS.pumps (pump int, month text, shard tinyint, at bigint, seq uuid, bar float, day text,"
        " running boolean, cost decimal, PRIMARY KEY ((pump, month, shard), at, seq))"
    )

    def add(pump, shard, at, seq, bar, month="2026-03"):
        keyspace.cql(
            "INSERT INTO KS.pumps (pump, month, shard, at, seq, bar, day, running, cost) VALUES"
            f" ({pump}, '{month}', {shard}, {at}, {seq:08}-0000-4000-8000-000000000000, {bar}, 'Mon', true, 0.10)"
        )

    def archive(*fields, **options):
        listed = ", ".join(f'{{ name = "{name}", type = "{FIELDS[name]}" }}' for name in fields)
        (tmp_path / "own.toml").write_text(OWN_TABLE.replace("FIELDS", listed))
        flags = ["--config", tmp_path / "own.toml", "--to", "2026-04-01"]
        return keyspace.run("archive", tmp_path / "out", *flags, **options).stderr

    # The first two differ only in their shard and their value.
    add(10, 0, MARCH + 1, 1, 0.5)
    add(10, 1, MARCH + 1, 1, 1.5)
    add(10, 0, MARCH + 1, 2, 2.5)
    add(9, 0, MARCH + 5, 3, 3.5)
    add(9, 0, MARCH - DAY, 4, 4.5, month="2026-02")
    assert 'the columns ["cost"]' in archive("bar", "day", "running")
    keyspace.cql(f"DELETE FROM KS.pumps WHERE pump = 10 AND month = '2026-03' AND shard = 0 AND at = {MARCH + 1}")
    add(10, 1, MARCH + 1, 5, 5.5)
    add(9, 0, MARCH + 5, 3, 7.5)
    archive("cost", "bar", "day")
    rows = rows_of(tmp_path / "out/pumps", "day", "pump", "at_raw", "bar", "day_", "running", "cost")
    assert [row[1] for row in rows] == [9, 9, 10, 10, 10, 10]
    assert sorted(rows) == [
        ("2026-02-28", 9, MARCH - DAY, 4.5, "Mon", True, "0.10"),
        ("2026-03-01", 9, MARCH + 5, 7.5, "Mon", True, "0.10"),
        ("2026-03-01", 10, MARCH + 1, 0.5, "Mon", True, None),
        ("2026-03-01", 10, MARCH + 1, 1.5, "Mon", True, "0.10"),
        ("2026-03-01", 10, MARCH + 1, 2.5, "Mon", True, None),
        ("2026-03-01", 10, MARCH + 1, 5.5, "Mon", None, "0.10"),
    ]


def test_a_kill_leaves_whole_days_and_a_rerun_the_rest(keyspace, tmp_path):
    keyspace.load_readings(tmp_path, points=1, days=12)
    archive, expected = tmp_path / "out", stored_readings(keyspace)
    with subprocess.Popen(keyspace.command("archive", archive, "--max-rows-per-s", 1000)) as slow:
        eventually("a first day", lambda: list(archive.glob("*/*/*.parquet")))
        slow.kill()
    found = archived_readings(archive)
    days = {row[0] for row in found}
    assert len(days) < 12
    assert found == [row for row in expected if row[0] in days]
    runs = [subprocess.Popen(keyspace.command("archive", archive)) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert archived_readings(archive) == expected


def test_refusals_name_their_cause_and_lose_nothing(keyspace, tmp_path):
    insert(keyspace, "A", "2026-03-01 00:00", 1)
    archive = tmp_path / "out"
    keyspace.run("archive", archive)
    file = archive / READINGS / "day=2026-03-01/rows.parquet"
    file.write_bytes(NOT_PARQUET)
    no_aws = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "GOOGLE_", "GCE_"))}
    for arguments, words in [
        ([archive, "--from", "2026-03-01"], "cannot be read; move it away, or give --replace"),
        ([archive, "--from", "2026-03-02", "--to", "2026-03-01"], "--from is after --to"),
        ([archive, "--table", "nope"], "No table is named"),
        ([file], "cannot create the folder"),
        (["ftp://bucket"], "is not a folder, s3://"),
        (["gs://bucket"], "there are no credentials"),
        (["s3://bucket"], "there are no credentials"),
    ]:
        assert words in keyspace.run("archive", *arguments, fails=True, env=no_aws).stderr
    assert file.read_bytes() == NOT_PARQUET
    other = Keyspace()
    other.run("init")
    assert f"holds the days of {keyspace.name}" in other.run("archive", archive, fails=True).stderr


def test_a_round_ends_only_with_an_outcome_of_every_unit(keyspace):
    keyspace.cql("INSERT INTO KS.device_events (device_id, bucket, ts) VALUES (uuid(), '2026-03-01', '2026-03-01Z')")
    heading, unit = keyspace.run("rollup", "--list-units", input="").stdout.splitlines()
    assert "1 units, but 0 outcomes" in keyspace.run("rollup", "--list-units", input=heading, fails=True).stderr
    assert "two lines" in keyspace.run("rollup", "--run-unit", input=unit, fails=True).stderr
    assert keyspace.cql("SELECT * FROM KS.rollup_checkpoints") == []


def test_rows_in_the_wrong_bucket_are_kept_apart(keyspace, tmp_path):
    insert(keyspace, "A", "2026-03-05 12:00", 1)
    for point, day, time, value in [
        ("A", "2026-03-05", "2026-03-04 23:30", 2),
        ("A", "2026-03-05", "2026-03-06 00:30", 3),
        ("Alone", "2026-01-01", "2026-03-05 12:00", 4),
    ]:
        values = f"'HQ', '{point}', '{day}', '{time}Z', {value}"
        keyspace.cql(f"INSERT INTO KS.{READINGS} (site, point_id, day, ts, value) VALUES ({values})")
    said = keyspace.run("archive", tmp_path).stderr
    assert "2 rows in the wrong bucket" in said
    assert rows_of(tmp_path / READINGS, "value") == [(1,)]
    kept = rows_of(tmp_path / "_trendgate/misfiled" / READINGS, "day", "value")
    assert kept == [("2026-01-01", 4), ("2026-03-05", 2), ("2026-03-05", 3)]


@pytest.mark.parametrize("length", [0, 1000])
def test_a_file_that_was_cut_short_is_copied_again_or_reported(keyspace, tmp_path, length):
    keyspace.load_readings(tmp_path, points=1, days=2)
    archive = tmp_path / "out"
    keyspace.run("archive", archive)
    file = archive / READINGS / "day=2026-03-01/rows.parquet"
    os.truncate(file, length)
    assert "damaged" in keyspace.run("archive", archive).stderr
    assert archived_readings(archive) == stored_readings(keyspace)

    os.truncate(file, length)
    keyspace.cql(f"DELETE FROM KS.{READINGS} WHERE site = 'HQ' AND point_id = 'P0' AND day = '2026-03-01'")
    assert "day=2026-03-01: its file is damaged" in keyspace.run("archive", archive, fails=True).stderr
    assert file.stat().st_size == length


def test_one_bad_day_keeps_no_other_day_or_table_from_being_done(keyspace, tmp_path):
    for day in range(1, 13):
        insert(keyspace, "A", f"2026-03-{day:02} 00:00", day)
    keyspace.cql("INSERT INTO KS.device_events (device_id, bucket, ts) VALUES (uuid(), '2026-03-01', '2026-03-01Z')")
    for table in (READINGS, "device_events"):
        bad = tmp_path / table / "day=2026-03-01/rows.parquet"
        bad.parent.mkdir(parents=True)
        bad.write_bytes(NOT_PARQUET)
    said = keyspace.run("archive", tmp_path, "--from", "2026-03-01", fails=True).stderr
    assert f"cannot archive {READINGS}/day=2026-03-01" in said
    assert "cannot archive device_events/day=2026-03-01" in said
    assert len(list((tmp_path / READINGS).glob("*/rows.parquet"))) == 12
