"""`serve --archive` on a folder: rows that have expired or were trimmed are served, and deleted ones are not."""

import itertools
import os
import re
import shutil
import subprocess

import pyarrow.parquet as pq
import pytest
import requests
from cluster import BINARY, ROOT, Keyspace, eventually
from expiring import PAGED, PATHS, PUMP, RANGE, SITE, Expiring, get, pages

READINGS = "readings_by_point_day"
ALL = f"{SITE}/readings?point=A&point=B&point=C&from=2026-03-01&to=2026-03-05&order=asc"


def test_every_route_and_cursor_answers_the_same_after_the_rows_expire(tmp_path):
    keyspace, lake = Expiring(tmp_path), tmp_path / "lake"
    paged = [f"{path}&order={order}" for path in PAGED for order in ("asc", "desc")]
    with keyspace.serve() as api:
        before = {path: get(api + path) for path in PATHS}
        rows = {path: get(f"{api}{path}&limit=9000")["rows"] for path in paged}
        # Pages of seven end within an instant of the sharded table.
        cursors = list(pages(f"{api}{PAGED[1]}&order=asc&limit=7"))[::9]
        places = [(7 * (9 * number + 1), cursor) for number, (_, cursor) in enumerate(cursors) if cursor]
    keyspace.expire_after(lambda: keyspace.run("archive", lake))

    # The second run merges a day that is half gone.
    for flags in (["--cache-mb", 0], []):
        with keyspace.serve("--archive", lake, *flags) as api:
            for path, answer in before.items():
                assert get(api + path) == answer, path
            for path, expected in rows.items():
                limit = 7 if "pumps" in path else 333
                assert [row for page, _ in pages(f"{api}{path}&limit={limit}") for row in page] == expected, path
            for place, cursor in places:
                page, _ = next(pages(f"{api}{PAGED[1]}&order=asc&limit=7", cursor))
                assert page == rows[f"{PAGED[1]}&order=asc"][place : place + 7]
            plan = get(f"{api}{SITE}/readings?point=TEMP&{RANGE}&explain=true")["plan"]["segments"]
            assert [(part["source"], part["to"][:10]) for part in plan] == [
                ("archive", "2026-01-08"),
                ("raw", "2026-01-09"),
            ]
        keyspace.run("archive", lake)

    with keyspace.serve("--archive", lake, "--retention", "30d") as api:
        assert get(f"{api}{PUMP % 'rows'}&{RANGE}&limit=9000") == before[f"{PAGED[1]}&limit=9000"]
        assert "--retention" in get(f"{api}{PUMP % 'rows'}&from=2026-01-05&to=2026-01-11")["hint"]
    with keyspace.serve() as api:
        assert "have expired" in get(api + PATHS[0])["hint"]


class Days(Keyspace):
    """Three points with six rows on each of four days. `rows` is what a service should give of them."""

    def __init__(self, lake, ttl=0):
        super().__init__()
        self.run("init")
        self.lake, self.rows = lake, {}
        for key in itertools.product("ABC", range(1, 5), range(6)):
            self.write(*key, value=len(self.rows), ttl=ttl)
        self.run("archive", lake)

    def write(self, point, day, hour, value, ttl=0):
        self.rows[point, day, hour] = value
        values = f"'HQ', '{point}', '2026-03-0{day}', '2026-03-0{day} 0{hour}:00Z', {value}, 0"
        self.cql(
            f"INSERT INTO KS.{READINGS} (site, point_id, day, ts, value, quality) VALUES ({values}) USING TTL {ttl}"
        )

    def delete(self, point, day, hours=None, cell=""):
        where = f"site = 'HQ' AND point_id = '{point}' AND day = '2026-03-0{day}'"
        for hour in hours or range(6):
            self.cql(f"DELETE {cell} FROM KS.{READINGS} WHERE {where} AND ts = '2026-03-0{day} 0{hour}:00Z'")

    def erase(self, point, day, hours=None):
        self.delete(point, day, hours)
        for hour in hours or range(6):
            del self.rows[point, day, hour]

    def is_served_by(self, api):
        served = [
            ((row["point_id"], int(row["ts"][9]), int(row["ts"][12])), row["value"]) for row in get(api + ALL)["rows"]
        ]
        return sorted(served) == sorted(self.rows.items())

    def serving(self, *flags):
        return self.serve("--archive", self.lake, "--cache-mb", 0, *flags)

    def assert_served_before_and_after_a_run(self):
        for _ in range(2):
            with self.serving() as api:
                assert self.is_served_by(api)
            self.run("archive", self.lake)


def test_a_deleted_row_stays_gone_and_a_trimmed_one_is_served(tmp_path):
    days = Days(tmp_path)
    with days.serving() as api:
        days.erase("A", 1, [0])
        days.erase("B", 2, [2, 3])
        for point in "ABC":
            days.erase(point, 3)
        days.delete("C", 2, [4], cell="value")
        days.rows["C", 2, 4] = None
        assert days.is_served_by(api)
        assert "were deleted" in days.run("archive", tmp_path).stderr
        days.write("B", 2, 3, value=77)
        days.run("archive", tmp_path)
        assert days.is_served_by(api)

        # A retention job takes a day and a half. No run of `archive` has to see that.
        for point in "ABC":
            days.delete(point, 1)
            days.delete(point, 2, [0, 1])
        eventually("the trim's notice", lambda: days.is_served_by(api))
        days.run("archive", tmp_path)
        days.cql(f"TRUNCATE KS.{READINGS}")
        days.write("A", 2, 1, value=-1)
        eventually("the truncation's notice", lambda: days.is_served_by(api))

    days.cql(f"TRUNCATE KS.{READINGS}")
    days.rows["A", 2, 1] = 7
    days.run("forget", "--table", READINGS, "--key", "point_id=A", "--archive", tmp_path, "--yes")
    days.rows = {key: value for key, value in days.rows.items() if key[0] != "A"}
    days.run("archive", tmp_path)
    with days.serving() as api:
        assert days.is_served_by(api)
        assert [series["point_id"] for series in get(f"{api}/v1/tables/{READINGS}/series")["series"]] == [
            "B",
            "C",
        ]


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_one_question_shows_that_many_days_are_gone_and_misses_no_late_row(tmp_path, order):
    days = Days(tmp_path)
    days.cql(f"TRUNCATE KS.{READINGS}")
    with days.serving() as api:

        def values_and_reads(to="2026-03-05"):
            def reads():
                return int(re.search(r"^trendgate_cluster_reads_total (\d+)", get(f"{api}/metrics")[0], re.M)[1])

            before = reads()
            rows = get(f"{api}{SITE}/readings?point=A&from=2026-03-01&to={to}&order={order}&limit=5000")["rows"]
            return sorted(row["value"] for row in rows), reads() - before

        def four_days_cost_as_much_as_one():
            return values_and_reads() == (list(range(24)), values_and_reads("2026-03-02")[1])

        eventually("as few reads for four days as for one", four_days_cost_as_much_as_one)
        for day in range(1, 5):
            days.write("A", day, 7, value=99)
            assert values_and_reads()[0] == [*range(24), 99]
            days.delete("A", day, [7])


def test_a_table_s_latest_row_is_the_archive_s_if_that_is_the_newest(tmp_path):
    days = Days(tmp_path)
    days.cql(
        f"INSERT INTO KS.{READINGS} (site, point_id, day, ts) VALUES ('HQ', 'B', '2099-01-01', '2099-01-01 01:00Z')"
    )
    days.run("archive", tmp_path)
    days.cql(f"TRUNCATE KS.{READINGS}")
    days.run("archive", tmp_path)
    days.write("A", 1, 7, value=99)
    with days.serving() as api:

        def latest(more=""):
            answer = requests.get(f"{api}/v1/tables/{READINGS}/latest{more}", timeout=60).json()
            return [(row["point_id"], row["value"]) for row in answer.get("rows", [])], answer

        eventually("the trim", lambda: latest()[0] == [("A", 23), ("B", 47), ("C", 71)])
        cut_short(tmp_path / READINGS / "day=2026-03-04/rows.parquet")
        eventually("the damage", lambda: latest()[1].get("code") == "archive_damaged")
        assert latest("?partial=true")[1]["missing"]


def test_a_series_that_lives_longer_than_the_rest_keeps_its_deletions(tmp_path):
    days = Days(tmp_path)
    for day, hour in itertools.product(range(1, 5), range(6)):
        days.write("B", day, hour, days.rows["B", day, hour], ttl=15)
    days.erase("B", 2, [3])
    assert "4 days written" in days.run("archive", tmp_path).stderr
    eventually("expiry", lambda: len(days.cql(f"SELECT value FROM KS.{READINGS}")) == 48)
    days.erase("C", 2, [1])
    days.assert_served_before_and_after_a_run()


def test_a_day_that_is_loaded_again_does_not_hide_a_trim(tmp_path):
    days = Days(tmp_path)
    days.cql(f"TRUNCATE KS.{READINGS}")
    assert "were deleted" not in days.run("archive", tmp_path).stderr
    for point, hour in itertools.product("ABC", range(6)):
        days.write(point, 1, hour, days.rows[point, 1, hour])
    days.assert_served_before_and_after_a_run()


def test_deleting_the_series_that_would_live_longest_is_no_trim(tmp_path):
    days = Days(tmp_path, ttl=86_400)
    for day, hour in itertools.product(range(1, 5), range(6)):
        days.write("B", day, hour, value=5, ttl=30 * 86_400)
    days.run("archive", tmp_path, "--from", "2026-03-01")
    for day in range(1, 5):
        days.erase("B", day)
    days.assert_served_before_and_after_a_run()


def test_a_damaged_list_of_series_is_named(tmp_path):
    days = Days(tmp_path)
    os.truncate(tmp_path / "_trendgate/series" / READINGS, 10)
    with days.serving() as api:
        assert "could not be listed" in get(f"{api}/v1/tables/{READINGS}/series")["hint"]


def problem(url):
    response = requests.get(url, timeout=60)
    return response.status_code, response.json().get("code")


def cut_short(file):
    os.truncate(file, 500)


def flip(offset):
    def damage(file):
        content = bytearray(file.read_bytes())
        content[offset] ^= 1
        file.write_bytes(content)

    return damage


def test_a_damaged_byte_is_never_a_wrong_or_a_short_answer(tmp_path):
    days = Days(tmp_path)
    file = tmp_path / READINGS / "day=2026-03-02/rows.parquet"
    whole, outcomes = file.read_bytes(), set()
    with days.serving("--retention", "30d") as api:
        for damage in [*map(flip, range(0, len(whole), 7)), cut_short]:
            damage(file)
            outcome = problem(api + ALL)
            assert outcome == (502, "archive_damaged") or days.is_served_by(api)
            outcomes.add(outcome[0])
            file.write_bytes(whole)
        assert outcomes == {200, 502}
        cut_short(file)
        partial = get(f"{api}{ALL}&partial=true")
        assert len(partial["rows"]) == 54
        assert {(part["from"][:10], part["to"][:10], part["code"]) for part in partial["missing"]} == {
            ("2026-03-02", "2026-03-03", "archive_damaged")
        }
    with days.serving() as api:
        assert days.is_served_by(api)
    for in_note in (b"trendgate.note", b'"whole_until":'):
        file.write_bytes(whole)
        flip(whole.rindex(in_note) + 1)(file)
        with days.serving("--retention", "30d") as api:
            assert problem(api + ALL) == (502, "archive_damaged")
    file.write_bytes(whole)
    flip(30)(file)
    assert "cannot be read" in days.run("archive", tmp_path, "--from", "2026-03-02", fails=True).stderr


@pytest.mark.parametrize("goes", ["before the start", "later"])
def test_a_folder_that_is_away_fails_only_what_needs_it(tmp_path, goes):
    lake, away = tmp_path / "lake", tmp_path / "away"
    days = Days(lake)
    for point in "ABC":
        days.delete(point, 1)
    if goes == "before the start":
        lake.rename(away)
    with days.serving() as api:
        if goes == "later":
            eventually("a first listing", lambda: problem(api + ALL)[0] == 200)
            lake.rename(away)
        eventually("a failed listing", lambda: "archive_failing 0" not in get(f"{api}/metrics")[0])
        assert problem(api + ALL) == (503, "archive_unavailable")
        assert len(get(api + ALL.replace("03-01", "03-03"))["rows"]) == 36
        assert not lake.exists()
        away.rename(lake)
        eventually("its return", lambda: problem(api + ALL)[0] == 200)
        assert days.is_served_by(api)
    other = Keyspace()
    other.run("init")
    with other.serve("--archive", lake) as api:
        assert problem(api + ALL) == (503, "archive_unavailable")


def test_a_key_and_the_limits_hold_for_archived_rows(tmp_path):
    days = Days(tmp_path / "lake")
    made = subprocess.run([BINARY, "key", "new", "--site", "Depot"], capture_output=True, text=True, check=True)
    (tmp_path / "keys.toml").write_text(made.stdout)
    with days.serving("--retention", "30d", "--config", tmp_path / "keys.toml") as api:
        key = {"Authorization": f"Bearer {made.stderr.strip()}"}
        assert requests.get(api + ALL, headers=key, timeout=60).status_code == 403
        assert requests.get(f"{api}/api/v1/label/site/values", headers=key, timeout=60).json()["data"] == []
    for limit in ("--max-rows-read", "--max-partitions"):
        with days.serving("--retention", "30d", limit, 10) as api:
            assert problem(api + ALL) == (400, "limit_exceeded")


def test_files_of_format_2_are_served_as_they_are(tmp_path):
    release, keyspace = ROOT / "tests/released/format-2", Keyspace()
    keyspace.run("init")
    keyspace.cql(
        "CREATE TABLE KS.pumps (pump text, month text, shard int, at timestamp, flow float, note text,"
        " PRIMARY KEY ((pump, month, shard), at))"
    )
    (tmp_path / "pumps.toml").write_text((release / "trendgate.toml").read_text().split("[fleet]")[0])
    lake = shutil.copytree(release / "archive", tmp_path / "lake")
    for claim in (lake / "_trendgate/sources").iterdir():
        claim.write_text(f"{keyspace.name}.{claim.name}")
    with keyspace.serve("--archive", lake, "--config", tmp_path / "pumps.toml") as api:
        for table, keys in [(READINGS, ["site", "point_id"]), ("device_events", ["device_id"]), ("pumps", ["pump"])]:
            stored, served = pq.read_table(lake / table / "day=2026-10-24/rows.parquet", partitioning=None), []
            listing = f"{api}/v1/tables/{table}/series"
            for series in eventually("the series", lambda listing=listing: get(listing)["series"]):
                query = {f"key.{key}": series[key] for key in keys}
                query |= {"from": "2026-10-24", "to": "2026-10-25", "order": "asc", "format": "parquet"}
                (tmp_path / "part").write_bytes(
                    requests.get(f"{api}/v1/tables/{table}/rows", query, timeout=60).content
                )
                served += pq.read_table(tmp_path / "part").select(stored.column_names).to_pylist()
            assert sorted(served, key=str) == sorted(stored.to_pylist(), key=str) != []
