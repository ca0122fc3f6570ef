"""pyarrow reads an export back equal to the JSON answer."""

import io
import struct
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests


def get(url):
    response = requests.get(url, timeout=120)
    response.raise_for_status()
    return response


def parquet(url):
    table = pq.read_table(io.BytesIO(get(f"{url}&format=parquet").content))
    assert table.schema.field("ts").type == pa.timestamp("ms", tz="UTC")
    return table


def as_stored(value, kind):
    if value is not None and kind == pa.float32():
        return struct.unpack("f", struct.pack("f", value))[0]
    return datetime.fromisoformat(value) if pa.types.is_timestamp(kind) else value


@pytest.mark.parametrize(
    ("path", "count", "nulls"),
    [
        ("sites/HQ/readings?match=*.*&from=now-10d/d&to=now-3d/d", 11 * 7 * 1440, 0),
        ("sites/Odd/readings?match=*&from=2026-10-27&to=2026-10-28", 2, 2),
        ("sites/Odd/readings?point=none&from=2026-10-27&to=2026-10-28", 0, 0),
        ("devices/van-1/events?from=now-2d/d&to=now-1d/d&order=asc", 2880, 0),
    ],
)
def test_rows(api, path, count, nulls):
    url, rows, cursor = f"{api}/v1/{path}", [], ""
    while cursor is not None:
        page = get(f"{url}&limit=100000&cursor={cursor}").json()
        rows, cursor = rows + page["rows"], page["next_cursor"]
    table = parquet(url)
    assert (table.num_rows, sum(column.null_count for column in table.columns)) == (count, nulls)
    kinds = {field.name: field.type for field in table.schema}
    assert table.to_pylist() == [{name: as_stored(value, kinds[name]) for name, value in row.items()} for row in rows]


def test_aggregates(api):
    url = f"{api}/v1/devices/van-2/aggregates?field=fuel_pct,rpm&from=now-44d/d&to=now-5d/d&step=1d&agg=count,max,mean"
    answer = get(url).json()
    expected = [
        {"name": line["name"], "ts": datetime.fromtimestamp(start / 1000, UTC)}
        | {name: line[name][index] for name in ("count", "max", "mean")}
        for index, start in enumerate(answer["ts"])
        for line in answer["series"]
    ]
    assert parquet(url).select(list(expected[0])).to_pylist() == expected
    assert (expected[0]["max"], expected[-1]["count"]) == (None, 2880)
