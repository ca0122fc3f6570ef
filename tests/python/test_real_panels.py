"""States, histograms and comparisons agree with pandas on real data, across both clock changes."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

DATA = Path(os.environ["REAL_DATA"])
ZURICH = "Europe/Zurich"
CATALOG = "site,point,unit,kind\nzurich,ele*,kWh,cumulative\nmoved,Occupancy,,state\n"
WEEKS = [("2015-03-26", "2015-04-01"), ("2015-10-22", "2015-10-28")]
SOURCES = ["auto", "raw"]


def read_data():
    office = pd.read_csv(DATA / "occupancy/datatraining.txt")
    office.index = pd.DatetimeIndex(office["date"]).tz_localize("UTC").as_unit("ms")
    meter = pd.read_csv(DATA / "hslu-meters/eboBookEleMeter.csv", sep=";")
    meter.index = pd.DatetimeIndex(meter["timestamp"]).tz_localize(ZURICH, ambiguous="infer").as_unit("ms")
    # The office was watched only in February, so it is moved onto each clock change.
    moved = pd.concat([office.shift(freq="49D"), office.shift(freq="259D")])
    return moved[["Occupancy", "CO2"]].astype(float), meter["eleMeterVal"].astype(float).sort_index()


OFFICE, METER = read_data()


@pytest.fixture(scope="module")
def api(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("panels")
    (folder / "points.csv").write_text(CATALOG)
    OFFICE.rename_axis("ts").to_csv(folder / "moved.csv")
    files = [
        [DATA / "hslu-meters/eboBookEleMeter.csv", "--site", "zurich", "--tz", ZURICH],
        [folder / "moved.csv", "--site", "moved"],
    ]
    with serve([["load", "readings", *file] for file in files], ["--points", folder / "points.csv"]) as url:
        yield url


def ask(api, path, week, source, **query):
    query |= {"from": week[0], "to": week[1], "tz": ZURICH, "source": source}
    response = requests.get(f"{api}/v1/sites/{path}", params=query, timeout=30)
    assert response.ok, response.text
    return response.json()["series"][0]


def midnights(week):
    return pd.date_range(*week, tz=ZURICH).as_unit("ms")


def between(series, start, end):
    return series[(series.index >= start) & (series.index < end)]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("week", WEEKS)
def test_spans_are_the_runs_of_equal_readings(api, week, source):
    start, end = midnights(week)[[0, -1]]
    occupancy = OFFICE["Occupancy"]
    held = pd.concat([pd.Series([occupancy.asof(start)], [start.tz_convert("UTC")]), between(occupancy, start, end)])
    changes = held[held != held.shift()]
    starts = [int(time.timestamp() * 1000) for time in [*changes.index, end]]
    expected = [{"from": a, "to": b, "value": value} for a, b, value in zip(starts, starts[1:], changes, strict=False)]
    assert len(expected) > 20
    assert ask(api, "moved/states", week, source, point="Occupancy")["spans"] == expected


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("week", WEEKS)
def test_hours_in_a_state_fill_days_of_23_and_25_hours(api, week, source):
    days = midnights(week)
    seconds = OFFICE["Occupancy"].reindex(pd.date_range(days[0], days[-1], freq="1s", inclusive="left"), method="ffill")
    line = ask(api, "moved/aggregates", week, source, point="Occupancy", step="1d", agg="hours_in:1,hours_in:0")
    for state in (0, 1):
        expected = (seconds == state).resample("1D").sum() / 3600
        assert line[f"hours_in:{state}"] == pytest.approx(list(expected), abs=1e-6)
    assert set(np.round(np.add(line["hours_in:0"], line["hours_in:1"]))) in ({23, 24}, {24, 25})


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("week", WEEKS)
def test_histograms_count_each_local_day(api, week, source):
    days = midnights(week)
    edges = [-np.inf, *range(420, 1421, 100), np.inf]
    counts = [np.histogram(between(OFFICE["CO2"], a, b), edges)[0] for a, b in zip(days, days[1:], strict=False)]
    assert np.all(np.sum(counts, axis=0)[[0, -1]] > 0)
    line = ask(api, "moved/aggregates", week, source, point="CO2", step="1d", agg="histogram:420:1420:10")
    assert line["histogram:420:1420:10"] == np.array(counts).tolist()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("week", [*WEEKS, ("2015-04-02", "2015-04-08"), ("2015-10-29", "2015-11-04")])
def test_a_comparison_is_of_the_same_local_days(api, week, source):
    line = ask(api, "zurich/aggregates", week, source, point="eleMeterVal", step="1d", agg="auto,count", compare="-1w")
    assert line["auto_statistic"] == "increase"
    for suffix, days in [("", midnights(week)), ("@-1w", midnights(week) - pd.DateOffset(weeks=1))]:
        register = np.interp(days.as_unit("ms").asi8, METER.index.asi8, METER.to_numpy())
        assert line[f"auto{suffix}"] == pytest.approx(np.diff(register), abs=1e-6)
        assert line[f"count{suffix}"] == [len(between(METER, a, b)) for a, b in zip(days, days[1:], strict=False)]
