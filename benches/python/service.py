"""What a team would write instead: FastAPI, prepared statements, concurrent fan-out and orjson."""

import asyncio
import os
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Any

import orjson
from cassandra import ConsistencyLevel
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile
from cassandra.policies import DCAwareRoundRobinPolicy, TokenAwarePolicy
from cassandra.query import tuple_factory
from fastapi import FastAPI, Query, Response

Row = tuple[datetime, float | None, int | None]

profile = ExecutionProfile(
    load_balancing_policy=TokenAwarePolicy(DCAwareRoundRobinPolicy()),
    consistency_level=ConsistencyLevel.LOCAL_QUORUM,
    row_factory=tuple_factory,
)
cluster = Cluster(port=int(os.environ["CASSANDRA_PORT"]), execution_profiles={EXEC_PROFILE_DEFAULT: profile})
session = cluster.connect("bench")
select = session.prepare(
    "SELECT ts, value, quality FROM readings_by_point_day"
    " WHERE site = ? AND point_id = ? AND day = ? AND ts >= ? AND ts < ?"
)
app = FastAPI()


def read_partition(values: tuple[Any, ...]) -> asyncio.Future[list[Row]]:
    loop = asyncio.get_running_loop()
    done: asyncio.Future[list[Row]] = loop.create_future()
    rows: list[Row] = []
    pending = session.execute_async(select, values)

    def on_page(page: list[Row]) -> None:
        rows.extend(page)
        if pending.has_more_pages:
            pending.start_fetching_next_page()
        else:
            loop.call_soon_threadsafe(done.set_result, rows)

    pending.add_callbacks(on_page, lambda error: loop.call_soon_threadsafe(done.set_exception, error))
    return done


@app.get("/v1/sites/{site}/readings")
async def readings(
    site: str, point: str, start: Annotated[datetime, Query(alias="from")], to: datetime, limit: int = 1000
) -> Response:
    last_day = (to - timedelta(milliseconds=1)).astimezone(UTC).date()
    count = (datetime.combine(last_day, time.max, UTC) - start).days + 1
    days = [last_day - timedelta(days=back) for back in range(count)]
    partitions = await asyncio.gather(*(read_partition((site, point, day, start, to)) for day in days))
    rows = [
        {"point_id": point, "ts": ts, "value": value, "quality": quality}
        for partition in partitions
        for ts, value, quality in partition
    ]
    body = orjson.dumps({"rows": rows[:limit]}, option=orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z)
    return Response(body, media_type="application/json")
