"""`spark/job.py` leaves what one process leaves, even if a worker is killed midway."""

import re
import subprocess

import pytest
from cluster import BINARY, ROOT, Keyspace, eventually

from spark import running_spark

# The settings show in the results, so the executors must have had every file.
CONFIG = """[fleet]
tz = "Asia/Kathmandu"
rules = [{ name = "Astray", kind = "off_route", route = "routes/1.json", max_distance_m = 300 }]
"""
ROUTE = '{"type": "LineString", "coordinates": [[1, 51], [1, 51.1]]}'
ZONES = """{"type": "FeatureCollection", "features": [{"type": "Feature", "properties": {"name": "Depot"},
  "geometry": {"type": "Polygon", "coordinates": [[[0, 50], [2, 50], [2, 51.1], [0, 51.1], [0, 50]]]}}]}"""
TABLES = {
    "hourly_rollups": "*",
    "packed_rollups": "source, series, field, day, hours",
    "sealed_days": "source, series, month, since",
    "device_days": "*",
    "rollup_checkpoints": "source, part, series, made_with",
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with running_spark(tmp_path_factory.mktemp("spark")) as spark:
        yield spark


@pytest.fixture(scope="module")
def keyspace(tmp_path_factory):
    keyspace, folder = Keyspace(), tmp_path_factory.mktemp("rows")
    keyspace.run("init")
    start = 1_772_323_200_000
    readings = (f"HQ,P{n % 200},{start + n * 30_000},{n % 977 / 8}" for n in range(8 * 2880))
    events = (f"van-{n % 3},{start + n * 1_200_000},{51 + n % 17 / 100},1,{n % 50}" for n in range(20 * 72))
    for kind, header, rows in [
        ("readings", "site,point_id,ts,value", readings),
        ("events", "device_id,ts,lat,lon,speed", events),
    ]:
        (folder / "rows.csv").write_text("\n".join([header, *rows]))
        keyspace.run("load", kind, folder / "rows.csv")
    return keyspace


def run_and_kill_a_worker(spark, arguments, **options):
    """Returns the command line of the unit in the middle of which the worker was killed."""
    spark.ensure_two_workers()
    lost_before = spark.tasks_lost_with_their_executor()
    job = spark.submit(arguments, **options)
    command_line = eventually("a unit on the second worker", lambda: spark.unit_of("two") or job.poll() is not None)
    assert job.poll() is None, spark.output()
    spark.kill("two")
    assert job.wait(timeout=600) == 0, spark.output()
    assert spark.tasks_lost_with_their_executor() > lost_before
    return command_line


def test_rollup(spark, keyspace, tmp_path):
    (tmp_path / "fleet.toml").write_text(CONFIG)
    (tmp_path / "zones.json").write_text(ZONES)
    (tmp_path / "routes").mkdir()
    (tmp_path / "routes/1.json").write_text(ROUTE)
    alone, spread = Keyspace().create(), Keyspace().create()
    flags = ["--config=fleet.toml", "--geofences", "zones.json", "--rollup-keyspace"]
    said = keyspace.run("rollup", *flags, alone.name, cwd=tmp_path).stderr
    arguments = ["rollup", *flags, spread.name, "--max-rows-per-s", "40000", *keyspace.flags]
    run_and_kill_a_worker(spark, arguments, cwd=tmp_path)
    for table, columns in TABLES.items():
        expected = alone.cql(f"SELECT {columns} FROM KS.{table}")
        assert expected
        assert spread.cql(f"SELECT {columns} FROM KS.{table}") == expected, table
    assert "200 series, 38400 rollup rows written, 1600 days packed" in said


def test_archive(spark, keyspace, minio):
    alone, spread = minio.new_bucket(), minio.new_bucket()
    keyspace.run("archive", alone, env=minio.variables)
    arguments = ["archive", spread, "--max-rows-per-s", "10000", *keyspace.flags]
    command_line = run_and_kill_a_worker(spark, arguments, variables=minio.variables)
    for table, count in [("readings_by_point_day", 8 * 2880), ("device_events", 20 * 72)]:
        expected = minio.duckdb(f"FROM '{alone}/{table}/*/*.parquet'")
        assert len(expected) == count
        assert minio.duckdb(f"FROM '{spread}/{table}/*/*.parquet'") == expected
    assert minio.secret not in command_line
    logs = [path for path in spark.folder.rglob("*") if re.match(r".*\.log|stderr|stdout|events_.*", path.name)]
    assert any(path.name.startswith("events_") for path in logs)
    assert not [path for path in logs if minio.secret.encode() in path.read_bytes()]


def test_a_unit_that_fails_fails_the_job(spark, keyspace, tmp_path):
    flags = ["archive", "out", "--table", "readings_by_point_day", "--to", "2026-03-02"]
    keyspace.run(*flags, cwd=tmp_path)
    # A file that was only cut short would be copied again.
    (tmp_path / "out/readings_by_point_day/day=2026-03-01/rows.parquet").write_bytes(b"not Parquet\x04\0\0\0PAR1")
    assert spark.submit([*flags, *keyspace.flags], master="local[1]", cwd=tmp_path).wait(timeout=600) == 1
    assert "the archived file cannot be read" in spark.output().split("trendgate failed on an executor")[-1]
    assert "already archived" not in spark.output()


@pytest.mark.parametrize("job", ["rollup", "archive"])
def test_every_file_of_the_binary_is_shipped(job):
    of_the_binary = re.findall(r"--([a-z-]+) <FILE", subprocess.check_output([BINARY, job, "--help"], text=True))
    shipped = re.search(r"FILE_FLAGS = \((.*)\)", (ROOT / "spark/job.py").read_text())[1]
    assert sorted(re.findall(r'"(.*?)"', shipped)) == sorted(of_the_binary)
