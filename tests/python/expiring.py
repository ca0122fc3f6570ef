"""A keyspace with readings, a vehicle and a sharded table, whose older rows can be made to expire."""

import json
import random
import time
import uuid

import requests
from cassandra.concurrent import execute_concurrent_with_args
from cluster import Keyspace, eventually, session
from simulated_fleet import Vehicle, events_of

DAY = 86_400_000
# Monday 2026-01-05, and noon of the third day.
START = 1_767_571_200_000
EDGE = "2026-01-07 12:00"
RANGE = "from=2026-01-05&to=2026-01-09"
PUMPS = """
[tables.pumps]
source = "pumps"
keys = [{ name = "plant", type = "uuid" }, { name = "pump", type = "int" }]
time = { name = "ts", type = "timestamp" }
bucket = { width = "1mo", tz = "Asia/Tokyo", columns = [{ name = "month", type = "text", format = "%Y-%m" }] }
shard = { name = "shard", type = "int", values = [0, 1, 2] }
clustering = [{ name = "seq", type = "int" }]
fields = [
  { name = "bar", type = "float" }, { name = "day", type = "text" }, { name = "running", type = "boolean" },
  { name = "cost", type = "decimal" },
]
"""
PLANT = uuid.UUID(int=7)
TABLES = ["readings_by_point_day", "device_events", "pumps"]
SITE, PUMP = "/v1/sites/HQ", f"/v1/tables/pumps/%s?key.plant={PLANT}&key.pump=9&key.pump=10"
PROMQL = "/api/v1/query_range?start=2026-01-05T00:00:00Z&end=2026-01-09T00:00:00Z&step=7m&query="
PAGED = [f"{SITE}/readings?match=*&{RANGE}", f"{PUMP % 'rows'}&{RANGE}", f"/v1/devices/van/events?{RANGE}"]
PATHS = [
    *(f"{path}&{more}" for path in PAGED for more in ("limit=9000", "order=asc&limit=700", "format=csv")),
    f"{SITE}/readings?point=TEMP&quality=1&{RANGE}",
    f"{SITE}/readings?point=OLD&to=2026-01-09&limit=3",
    f"{PUMP % 'rows'}&field=day&from=2026-01-06T03:10&to=2026-01-07T19:00&format=ndjson",
    f"{SITE}/trend?match=*&{RANGE}&width=900",
    f"{SITE}/states?point=MODE&{RANGE}",
    f"{SITE}/aggregates?point=TEMP&{RANGE}&step=1d&agg=p95,time_mean,count",
    f"{SITE}/aggregates?point=KWH&from=2026-01-06&to=2026-01-09&step=20m&agg=increase",
    f"{SITE}/aggregates?match=*&{RANGE}&step=1d&agg=mean&source=raw&format=csv",
    f"{SITE}/latest?at=2026-01-06T10:00&within=2d",
    f"{PUMP % 'trend'}&{RANGE}&field=bar&width=500",
    f"{PUMP % 'states'}&{RANGE}&field=day",
    f"{PUMP % 'aggregates'}&{RANGE}&field=bar&field=cost&field=running&step=4h&agg=count,first,last,max",
    "/v1/tables/pumps/series",
    "/v1/tables/pumps/latest",
    f"{PROMQL}max_over_time(pumps_bar[7m])",
    f'{PROMQL}{{site="HQ"}}',
    *(f"/v1/devices/van/{route}?{RANGE}" for route in ("trips", "track", "summary", "anomalies", "trend")),
    f"/v1/fleet/trips?{RANGE}",
    "/v1/fleet/latest?at=2026-01-06T09:00",
]


def readings():
    """The point OLD ends before the edge, and so does the pump 10."""
    chance, lines = random.Random(1), ["site,point_id,ts,value,quality"]
    for step in range(4 * 288):
        values = {"TEMP": chance.randint(150, 250) / 8, "KWH": 1000 + step * 2, "MODE": step // 50 % 3}
        for point, value in (values | ({"OLD": step} if step < 500 else {})).items():
            lines.append(f"HQ,{point},{START + step * 300_000},{value},{int(chance.random() < 0.02)}")
    return "\n".join(lines)


def pump_rows():
    """Many share their time, and some of those their `seq` too."""
    chance = random.Random(2)
    for pump, steps in [(9, 4 * 48), (10, 100)]:
        for step in range(steps):
            for shard, seq in {(chance.randrange(3), chance.randrange(2)) for _ in range(4)}:
                key = {"plant": str(PLANT), "pump": pump, "month": "2026-01", "shard": shard, "seq": seq}
                fields = {"bar": chance.randint(0, 999) / 8, "day": chance.choice(["on", "é", None]), "cost": "0.25"}
                yield key | fields | {"ts": START + step * 1_800_000, "running": seq == 0}


class Expiring(Keyspace):
    def __init__(self, folder):
        super().__init__()
        self.run("init")
        self.cql(
            "CREATE TABLE KS.pumps (plant uuid, pump int, month text, shard int, ts timestamp, seq int, bar float,"
            " day text, running boolean, cost decimal, PRIMARY KEY ((plant, pump, month, shard), ts, seq))"
        )
        self.insert("pumps", map(json.dumps, pump_rows()), ttl=0)
        van = Vehicle("van").simulate()
        van.rows = [row for row in van.rows if row < "van,2026-01-09"]
        for name, text in [("readings", readings()), ("events", events_of([van])), ("config", PUMPS)]:
            (folder / name).write_text(text)
        self.run("load", "readings", folder / "readings")
        self.run("load", "events", folder / "events")
        self.flags += ["--config", str(folder / "config")]
        self.run("rollup", "--no-seal")

    def insert(self, table, rows, ttl):
        statement = session().prepare(f"INSERT INTO {self.name}.{table} JSON ? DEFAULT UNSET USING TTL {ttl}")
        execute_concurrent_with_args(session(), statement, [(row,) for row in rows])

    def old_rows(self, table):
        return [row for (row,) in self.cql(f"SELECT JSON * FROM KS.{table}") if json.loads(row)["ts"] < EDGE]

    def expire_after(self, archive):
        """Gives the rows before the edge a TTL within which `archive` runs, and waits for their end."""
        old = {table: self.old_rows(table) for table in TABLES}
        for ttl in (12, 40, 120):
            began = time.monotonic()
            for table, rows in old.items():
                self.insert(table, rows, ttl)
            archive()
            if time.monotonic() < began + ttl - 1:
                time.sleep(began + ttl - time.monotonic())
                return eventually("expiry", lambda: not any(map(self.old_rows, TABLES)))
        raise AssertionError("the rows expired before they were archived")


def get(url):
    """Without what an answer says of its cost and its own time."""
    response = requests.get(url, timeout=120)
    assert response.status_code == 200, f"{response.text[60:]} {url}"
    if not response.headers["content-type"].endswith(("/json", "+json")):
        return response.text, response.headers.get("trendgate-hint")
    return {name: value for name, value in response.json().items() if name not in ("stats", "next_cursor")}


def pages(url, cursor=""):
    """Each page's rows, and the cursor that leads on from it."""
    while cursor is not None:
        page = requests.get(url, params={"cursor": cursor}, timeout=120).json()
        cursor = page.get("next_cursor")
        yield page["rows"], cursor
