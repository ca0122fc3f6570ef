"""`/expected` on real buildings, from the past alone. With `-s` it prints its figures."""

import os
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

NAMES = ["flat_a_elec", "flat_a_roomtemp", "heating_supply_temp", "school_elec", "uk0_gas"]
HOUR, DAY, WEEK = pd.Timedelta(hours=1), pd.Timedelta(days=1), pd.Timedelta(weeks=1)
FAULTS = ["high", "low", "stuck", "silent"]


def read(name):
    path = Path(os.environ["REAL_DATA"], "baselines", f"{name}.csv")
    table = pd.read_csv(path, parse_dates=["timestamp"], index_col="timestamp")
    return table.asfreq("h").tz_localize("UTC")


def origins(table):
    return pd.date_range(table.index[0] + 8 * WEEK, table.index[-1] - WEEK, freq="28D")


def as_rows(points):
    rows = pd.concat({name: values.dropna() for name, values in points.items()}, names=["point_id", "ts"])
    return rows.rename("value").reset_index().assign(site="S").to_csv(index=False)


def ask(url, point, driver, start):
    query = {"point": point, "driver": driver, "from": start.isoformat(), "to": (start + 4 * WEEK).isoformat()}
    answer = requests.get(f"{url}/v1/sites/S/expected", query, timeout=120)
    answer.raise_for_status()
    line = answer.json()["series"][0]
    hours = pd.to_datetime(answer.json()["ts"], unit="ms", utc=True)
    columns = {column: line[column] for column in ("actual", "expected", "low", "high")}
    return pd.DataFrame(columns, index=hours, dtype=float), line


@pytest.fixture(scope="module")
def tables():
    return {name: read(name) for name in NAMES}


@pytest.fixture(scope="module")
def answers(serve, tables, tmp_path_factory):
    """For each series and origin: the hours, and the rest of the answer."""
    path = tmp_path_factory.mktemp("real") / "rows.csv"
    points = {f"{name}.{column}": table[column] for name, table in tables.items() for column in table}
    path.write_text(as_rows(points))
    with serve([["load", "readings", path]], []) as url:
        return {
            name: {start: ask(url, f"{name}.value", f"{name}.temperature", start) for start in origins(table)}
            for name, table in tables.items()
        }


def median_of_the_week(values, start, hours):
    past = values[start - 8 * WEEK : start - HOUR]
    medians = past.groupby([past.index.day_of_week, past.index.hour]).median()
    return pd.Series([medians[hour.weekday(), hour.hour] for hour in hours], index=hours)


def test_it_beats_the_median_of_the_hour_of_the_week(tables, answers):
    ratios = {}
    for name, table in tables.items():
        own, plain = [], []
        for start, (hours, _) in answers[name].items():
            actual = table.value.reindex(hours.index)
            np.testing.assert_allclose(hours.actual, actual)
            assert hours.expected.notna().all()
            own.append(actual - hours.expected)
            plain.append(actual - median_of_the_week(table.value, start, hours.index))
        ratios[name] = np.sqrt((pd.concat(own) ** 2).mean() / (pd.concat(plain) ** 2).mean())
    print("\nRMSE over that of the median:", pd.Series(ratios).round(3).to_dict(), np.mean(list(ratios.values())))
    assert max(ratios.values()) <= 1.05
    assert np.mean(list(ratios.values())) <= 0.86


def test_the_band_holds_ordinary_hours(answers):
    held = {}
    for name, of_origins in answers.items():
        hours = pd.concat(hours for hours, _ in of_origins.values()).dropna()
        held[name] = hours.actual.between(hours.low, hours.high).mean()
        kinds = pd.Series([found["kind"] for _, line in of_origins.values() for found in line["anomalies"]])
        months = len(hours) / (30 * 24)
        print(f"\n{name}: holds {held[name]:.1%}; alarms a month:", (kinds.value_counts() / months).round(2).to_dict())
    assert 0.97 <= np.median(list(held.values())) <= 0.998


def test_injected_days_are_found(serve, tables, answers, tmp_path):
    """Each four weeks get a copy of their series with a day of each fault, so that no fault is in a history."""
    chance, points, planted = random.Random(1), {}, []
    for name, table in tables.items():
        points[f"{name}.temperature"] = table.temperature
        for number, (start, (hours, line)) in enumerate(answers[name].items()):
            values = table.value[: start + 4 * WEEK].copy()
            for week, kind in enumerate(chance.sample(FAULTS, 4)):
                first = start + week * WEEK + chance.randrange(5 * 24) * HOUR
                day = pd.date_range(first, periods=24, freq="h")
                if hours.actual.reindex(day).isna().any():
                    continue
                shift = 2 * line["model"]["band"]
                faulty = {"high": values[day] + shift, "low": values[day] - shift, "stuck": values[first]}
                values[day] = faulty.get(kind, np.nan)
                planted.append((name, number, start, kind, first))
            points[f"{name}.{number}"] = values
    (tmp_path / "rows.csv").write_text(as_rows(points))
    found = {kind: [] for kind in FAULTS}
    with serve([["load", "readings", tmp_path / "rows.csv"]], [], rollup=False) as url:
        lines = {}
        for name, number, start, kind, first in planted:
            if (name, number) not in lines:
                lines[name, number] = ask(url, f"{name}.{number}", f"{name}.temperature", start)[1]
            spans = [span for span in lines[name, number]["anomalies"] if span["kind"] == kind]
            overlaps = [pd.Timestamp(span["from"]) < first + DAY and pd.Timestamp(span["to"]) > first for span in spans]
            found[kind].append(any(overlaps))
            if not any(overlaps):
                print("missed:", name, kind, first)
    print("\nfound:", {kind: f"{sum(hits)} of {len(hits)}" for kind, hits in found.items()})
    assert min(map(len, found.values())) > 30
    assert np.mean(found["high"] + found["low"]) >= 0.85
    assert all(found["stuck"] + found["silent"])


def test_the_holidays_of_a_swiss_building_are_low(serve):
    """Each month is asked for by itself, so the earlier holidays are among the weeks that are held out."""
    path, zone = Path(os.environ["REAL_DATA"], "hslu-meters/eboBookEleMeter.csv"), "Europe/Zurich"
    holidays = ["2015-04-03", "2015-04-06", "2015-05-14", "2015-05-25", "2015-12-25"]
    with serve([["load", "readings", path, "--site", "S", "--tz", zone]], [], rollup=False) as url:
        for holiday in holidays:
            query = {"point": "eleMeterVal", "agg": "increase", "tz": zone, "from": f"{holiday[:7]}-01"}
            answer = requests.get(f"{url}/v1/sites/S/expected", query | {"to": f"{holiday}T23:00"}, timeout=120)
            noon = pd.Timestamp(f"{holiday} 12:00", tz=zone)
            spans = answer.json()["series"][0]["anomalies"]
            kinds = [span["kind"] for span in spans if pd.Timestamp(span["from"]) <= noon < pd.Timestamp(span["to"])]
            assert kinds == ["low"], holiday
