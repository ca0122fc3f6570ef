"""Every statistic and stage of a report agrees with pandas on real data, from raw rows and from rollups."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

DATA = Path(os.environ["REAL_DATA"])
HOUR = pd.Timedelta(hours=1)
ZURICH = "Europe/Zurich"
CATALOG = """site,point,unit,kind,hold,floor
zurich,ele*,kWh,cumulative,,
mons,Temperature,°C,gauge,,1
mons,Occupancy,,state,,
nab,office,°F,gauge,2h,
*,shifted*,kWh,,,1
zurich,eleMeterVal,,,,2
"""
# Each schedule as a request spells it, and as a test of local times.
SCHEDULES = {
    "": lambda t: np.ones(len(t), bool),
    "during=mon-fri 08:00-18:00": lambda t: (t.day_of_week < 5) & (t.hour >= 8) & (t.hour < 18),
    "except=mon-fri 08:00-18:00": lambda t: ~((t.day_of_week < 5) & (t.hour >= 8) & (t.hour < 18)),
    "during=22:00-02:30&during=sat&except=wed": lambda t: (
        ((t.hour >= 22) | (t.hour * 60 + t.minute < 150) | (t.day_of_week == 5)) & (t.day_of_week != 2)
    ),
}


def series_of(frame, time, value, **zone):
    times = pd.DatetimeIndex(frame[time]).tz_localize(**zone).tz_convert("UTC").as_unit("ns")
    return pd.Series(frame[value].to_numpy(float), times).sort_index()


def read_data():
    office = pd.read_csv(DATA / "occupancy/datatraining.txt")
    meter = pd.read_csv(DATA / "hslu-meters/eboBookEleMeter.csv", sep=";")
    nab = pd.read_csv(DATA / "nab/ambient_temperature_system_failure.csv")
    points = {f"mons/{name}": series_of(office, "date", name, tz="UTC") for name in office.columns[1:]}
    points["zurich/eleMeterVal"] = series_of(meter, "timestamp", "eleMeterVal", tz=ZURICH, ambiguous="infer")
    points["nab/office"] = series_of(nab, "timestamp", "value", tz="UTC")
    # Two more meters, of which one stops in July, give groups something to add up.
    points["annex/shifted1"] = points["zurich/eleMeterVal"].shift(freq="3D")[::4]
    points["annex/shifted2"] = points["zurich/eleMeterVal"].shift(freq="-1D")[:"2015-07-10"][::8] / 2
    # The office was watched only in February, so its occupancy is moved onto each clock change.
    occupancy = points["mons/Occupancy"][::5]
    points["moved/Occupancy"] = pd.concat([occupancy.shift(freq="51D"), occupancy.shift(freq="261D")])
    return points


POINTS = read_data()


@pytest.fixture(scope="module")
def api(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    (folder / "points.csv").write_text(CATALOG, encoding="utf-8")
    made = {tuple(name.split("/")): POINTS[name] for name in POINTS if name.startswith(("annex", "moved"))}
    pd.concat(made, names=["site", "point_id", "ts"]).rename("value").to_csv(folder / "made.csv")
    files = [
        [DATA / "occupancy/datatraining.txt", "--site", "mons"],
        [DATA / "hslu-meters/eboBookEleMeter.csv", "--site", "zurich", "--tz", ZURICH],
        [DATA / "nab/ambient_temperature_system_failure.csv", "--site", "nab", "--column", "value=office"],
        [folder / "made.csv"],
    ]
    with serve([["load", "readings", *file] for file in files], ["--points", folder / "points.csv"]) as url:
        yield url


class Oracle:
    """The definitions, over a clock that ticks every quarter of an hour and at every reading."""

    def __init__(self, start, end, step, schedule="", fold=None):
        self.start, self.end = (pd.Timestamp(time, tz=ZURICH).tz_convert("UTC") for time in (start, end))
        self.step, self.fold, self.schedule = step, fold, schedule
        self.query = f"from={start}&to={end}&tz={ZURICH}&step={step}&{schedule}" + (f"&fold={fold}" if fold else "")
        self.ticks = pd.date_range(self.start, self.end, freq="15min", inclusive="left").as_unit("ns")
        self.keys = pd.unique(self.key(self.ticks))
        if fold:
            self.keys = np.arange(0, {"day": 1, "week": 7}[fold] * 86_400, 3_600)

    def window(self, times):
        local = times.tz_convert(ZURICH).tz_localize(None)
        if self.step == "all":
            return pd.DatetimeIndex([self.start] * len(times))
        if self.step in ("15m", "1h"):
            return times.floor(self.step.replace("m", "min"))
        return local.to_period({"1d": "D", "1w": "W", "1mo": "M"}[self.step]).start_time.tz_localize(ZURICH)

    def key(self, times):
        if not self.fold:
            return self.window(times).as_unit("ms").asi8
        local = times.tz_convert(ZURICH)
        return np.asarray(local.hour * 3_600 + (local.day_of_week * 86_400 if self.fold == "week" else 0))

    def counts(self, times):
        return np.asarray(SCHEDULES[self.schedule](times.tz_convert(ZURICH)))

    def grouped(self, values, at=None):
        at = values.index if at is None else at
        kept = (at >= self.start) & (at < self.end) & self.counts(at)
        return values[kept].groupby(self.key(at[kept]))

    def held(self, readings, hold_ends):
        """The held value, or NaN, and the hours that it lasts, from each instant at which something changes."""
        edges = self.ticks.union(readings.index).union(pd.DatetimeIndex(hold_ends).unique())
        edges = edges[(edges >= self.start) & (edges < self.end)]
        until = pd.Series(hold_ends, readings.index).reindex(edges, method="ffill")
        value = readings.reindex(edges, method="ffill").where(until > edges)
        return value, pd.Series((edges[1:].append(pd.DatetimeIndex([self.end])) - edges) / HOUR, edges)

    def flat_hours(self, readings):
        ticks = pd.DataFrame({"window": self.window(self.ticks), "counts": self.counts(self.ticks)}, self.ticks)
        piece = (ticks != ticks.shift()).any(axis=1).cumsum().reindex(readings.index, method="ffill")
        run = ((readings != readings.shift()) | (piece != piece.shift())).cumsum()
        times = readings.index.to_series()
        return (times - times.groupby(run).transform("first")) / HOUR

    def statistic(self, name, readings, hold_ends):
        kind, _, limit = name.partition(":")
        value, hours = self.held(readings, hold_ends)
        held_hours = self.grouped(hours * value.notna()).sum()
        if kind in ("count", "sum", "mean", "min", "max", "first", "last", "median", "stddev"):
            result = self.grouped(readings).agg(kind.replace("stddev", "std"))
        elif kind[0] == "p":
            result = self.grouped(readings).agg(lambda values: np.percentile(values, float(kind[1:])))
        elif kind == "time_mean":
            result = self.grouped(value * hours).sum() / held_hours
        elif kind == "coverage":
            result = held_hours / self.grouped(hours).sum()
        elif limit:
            excess = (value - float(limit)) * (1 if kind.endswith("above") else -1)
            weight = excess > 0 if kind.startswith("hours") else excess.clip(lower=0) / 24
            result = self.grouped(weight * hours).sum().where(held_hours > 0)
        elif kind == "starts":
            starts = self.grouped((readings != 0) & (readings.shift() == 0)).sum()
            result = starts.combine_first((held_hours * 0).where(held_hours > 0))
        elif kind == "longest_flat_h":
            result = self.grouped(self.flat_hours(readings)).max()
        else:
            power = (readings.diff() / (readings.index.to_series().diff() / HOUR)).shift(-1)
            quarters = self.grouped(power.reindex(self.ticks, method="ffill"))
            result = quarters.sum(min_count=1) / 4 if kind == "increase" else quarters.mean()
        result = result.reindex(self.keys).astype(float)
        return result.fillna(0) if kind == "count" else result


def answers(api, query):
    """The same answer from rollups and from raw rows."""
    for source in ("auto", "raw"):
        response = requests.get(f"{api}/v1/aggregates?{query}&source={source}", timeout=120)
        assert response.ok, response.text
        yield response.json()


def assert_agrees(actual, expected, what):
    np.testing.assert_allclose(np.array(actual, float), expected, rtol=1e-8, atol=1e-7, err_msg=what)


def choose(point):
    return "site={}&point={}".format(*point.split("/"))


SUMMARIES = "count,mean,min,max,first,last,stddev"
# Each request's statistics can be served by the same hours of rollups.
CASES = [
    ("zurich/eleMeterVal", "2015-03-23", "2015-04-06", "24h", ["increase,rate", SUMMARIES]),
    ("zurich/eleMeterVal", "2015-10-19", "2015-11-02", "24h", ["increase,rate", "time_mean,coverage", SUMMARIES]),
    ("nab/office", "2013-10-01", "2013-11-04", "2h", ["coverage,degree_days_below:72,hours_below:72", "p95"]),
    ("nab/office", "2014-03-17", "2014-04-14", "2h", ["degree_days_above:70,time_mean", "median,p99.9,p0"]),
    ("mons/CO2", "2015-02-04", "2015-02-12", "1h", ["hours_above:1000,degree_days_above:1000", "p95,median,sum"]),
    ("mons/Occupancy", "2015-02-06", "2015-02-10", "100D", ["starts,hours_above:0", "longest_flat_h"]),
    ("mons/Light", "2015-02-05", "2015-02-13", "1h", ["longest_flat_h,starts,hours_below:0"]),
    ("moved/Occupancy", "2015-03-28", "2015-04-01", "1h", ["starts,hours_above:0", "longest_flat_h"]),
    ("moved/Occupancy", "2015-10-24", "2015-10-28", "1h", ["starts,hours_above:0", "longest_flat_h"]),
]
SHAPES = [("1d", None), ("1h", None), ("all", None), ("1mo", None), ("1h", "day"), ("1h", "week")]


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(("point", "start", "end", "hold", "lists"), CASES)
def test_statistics_under_every_filter_and_fold(api, point, start, end, hold, lists, schedule):
    readings = POINTS[point]
    for step, fold in SHAPES:
        oracle = Oracle(start, end, step, schedule, fold)
        near = readings[oracle.start - 200 * HOUR : oracle.end + 200 * HOUR]
        for names in lists:
            query = f"{choose(point)}&{oracle.query}&agg={names}"
            expected = {
                name: oracle.statistic(name, near, near.index + pd.Timedelta(hold)) for name in names.split(",")
            }
            for answer in answers(api, query):
                assert answer["slots" if fold else "ts"] == list(oracle.keys), query
                for name, values in expected.items():
                    assert_agrees(answer["series"][0][name], values, f"{name} of {query}")


def test_a_brief_hold_shows_what_is_missing(api):
    oracle = Oracle("2013-07-01", "2014-06-01", "1mo")
    readings = POINTS["nab/office"]
    for answer in answers(api, f"{choose('nab/office')}&{oracle.query}&agg=coverage&hold=45m"):
        expected = oracle.statistic("coverage", readings, readings.index + pd.Timedelta("45min"))
        assert_agrees(answer["series"][0]["coverage"], expected, "coverage")


@pytest.mark.parametrize("schedule", ["", "during=mon-fri 08:00-18:00"])
@pytest.mark.parametrize(
    ("point", "start", "end", "of", "step", "fold", "names"),
    [
        ("zurich/eleMeterVal", "2015-01-01", "2016-01-01", "rate:15m", "1mo", None, "max,p95,hours_above:150"),
        ("zurich/eleMeterVal", "2015-03-02", "2015-11-02", "increase:1h", "1h", "day", "mean,count,median"),
        ("zurich/eleMeterVal", "2015-03-02", "2015-11-02", "increase:1d", "1w", None, "max,sum"),
        ("nab/office", "2013-10-01", "2014-05-01", "mean:1d", "1mo", None, "degree_days_below:72,coverage"),
    ],
)
def test_a_second_reduction(api, point, start, end, of, step, fold, names, schedule):
    first_name, first_step = of.split(":")
    first, second = Oracle(start, end, first_step, schedule), Oracle(start, end, step, schedule, fold)
    readings = POINTS[point]
    values = first.statistic(first_name, readings, readings.index + HOUR).dropna()
    # A value stands at the first instant of its window that counts, and holds to that window's end.
    ticks = first.ticks.to_series()
    ends = ticks.groupby(first.key(first.ticks)).max() + pd.Timedelta("15min")
    derived = pd.Series(values.to_numpy(), pd.DatetimeIndex(first.grouped(ticks).min()[values.index]))
    for answer in answers(api, f"{choose(point)}&{second.query}&of={of}&agg={names}"):
        for name in names.split(","):
            expected = second.statistic(name, derived, pd.DatetimeIndex(ends[values.index]))
            assert_agrees(answer["series"][0][name], expected, name)


def increases(oracle):
    meters = ["zurich/eleMeterVal", "annex/shifted1", "annex/shifted2"]
    return pd.DataFrame({name: oracle.statistic("increase", POINTS[name], POINTS[name].index) for name in meters})


@pytest.mark.parametrize("how", ["sum", "mean", "min", "max"])
def test_combining_by_label_and_by_site(api, how):
    oracle = Oracle("2015-01-01", "2016-01-01", "1mo")
    each = increases(oracle)
    for by, names in [("", ["all"] * 3), ("floor", ["2", "1", "1"]), ("site", ["zurich", "annex", "annex"])]:
        groups = each.T.groupby(names)
        query = f"site=*&label.unit=kWh&{oracle.query}&agg=increase&combine={how}&by={by}"
        for answer in answers(api, query):
            assert [line["name"] for line in answer["series"]] == sorted(set(names))
            assert "shifted2" in answer["hint"]
            for line in answer["series"]:
                assert_agrees(line["increase"], groups.agg(how).loc[line["name"]], query)
                assert line["members"] == list(groups.count().loc[line["name"]])
        text = requests.get(f"{api}/v1/aggregates?{query}&format=csv&times=local", timeout=120).text
        file = pd.read_csv(io.StringIO(text))
        assert list(file["ts"][2:4]) == ["2015-03-01T00:00:00.000+01:00", "2015-04-01T00:00:00.000+02:00"]
        assert_agrees(file["increase"], groups.agg(how).to_numpy().ravel(), query)


def test_ranking(api):
    oracle = Oracle("2015-03-01", "2015-11-01", "all", "except=mon-fri 08:00-18:00")
    totals = increases(oracle).iloc[0]
    for end, expected in [("top", totals.nlargest(2)), ("bottom", totals.nsmallest(2))]:
        for answer in answers(api, f"site=*&label.unit=kWh&{oracle.query}&agg=increase&{end}=2"):
            assert [line["name"] for line in answer["series"]] == list(expected.index)
            assert_agrees([line["increase"][0] for line in answer["series"]], expected, end)


def test_rollups_serve_where_they_are_exact(api):
    def sources(query):
        url = f"{api}/v1/aggregates?{query}&from=2015-02-05&to=2015-02-10&step=1d&tz={ZURICH}&explain=true"
        return {segment["source"] for segment in requests.get(url, timeout=120).json()["plan"]["segments"]}

    assert sources(f"{choose('zurich/eleMeterVal')}&agg=increase&during=mon-fri 08:00-18:00") == {"rollup"}
    assert sources(f"{choose('mons/CO2')}&agg=coverage") == {"rollup"}
    for mixed in ("agg=hours_above:1000", "agg=mean&during=08:30-17:00"):
        assert sources(f"{choose('mons/CO2')}&{mixed}") == {"rollup", "sealed"}
    assert sources(f"{choose('mons/CO2')}&agg=p95") == {"sealed"}
