"""DuckDB for the benchmark. `duck.py` times queries, and `duck.py KIND SITES POINTS DAYS FILE` writes readings."""

import json
import sys
import time

import duckdb

# Each series has values and a minute of its own. The readings start a day before 1 February 2025.
READINGS = """
COPY (
  WITH series AS (SELECT range AS n, range // $points AS site FROM range($sites * $points)),
  hours AS (SELECT range AS h FROM range(($days + 2) * 24)),
  clean AS (
    SELECT n, site, h, 100 + (n * 37) % 400 AS fault_at, hash(n, h) % 1000 / 1000 AS noise,
      (5 + n % 17) * (h + 2 * sin((h + n) * pi() / 12) + noise / 4) AS used
    FROM series, hours
  )
  SELECT printf('S%04d', site) AS site, printf('M%05d.{suffix}', n) AS point_id,
    1738281600000 + h * 3600000 + n % 60 * 60000 AS ts, round({value}, 2) AS value
  FROM clean WHERE NOT (n % 40 = 30 AND h BETWEEN fault_at AND fault_at + 72) ORDER BY n, h
) TO '{file}'
"""
# A tenth of the meters are dirty: a false zero, a spike, a new register, or the outage above.
METER = """CASE WHEN n % 40 = 0 AND h = fault_at THEN 0
  WHEN n % 40 = 10 AND h = fault_at THEN 9999999
  WHEN n % 40 = 20 AND h >= fault_at THEN 900000 + used
  ELSE 50000 + n + used END"""
ROOM = "21 + 2 * sin((h + n) * pi() / 12) + noise"


def write_readings(kind: str, sites: str, points: str, days: str, file: str) -> None:
    query = READINGS.format(suffix=kind, value=METER if kind == "KWH" else ROOM, file=file)
    for name, number in [("sites", sites), ("points", points), ("days", days)]:
        query = query.replace(f"${name}", number)
    duckdb.execute(query)


def time_queries() -> None:
    """For each line of SQL, a line with its milliseconds and its number of rows."""
    duckdb.execute("SET TimeZone = 'UTC'; SET enable_external_file_cache = false; SET enable_progress_bar = false")
    for query in sys.stdin:
        started = time.perf_counter()
        rows = duckdb.execute(query).fetchall()
        print(json.dumps([(time.perf_counter() - started) * 1e3, len(rows)]), flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_readings(*sys.argv[1:])
    else:
        time_queries()
