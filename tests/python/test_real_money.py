"""Bills, remainders, COP and carbon agree with pandas on real data, and a workbook keeps their figures."""

import io
import os
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import requests

DATA = Path(os.environ["REAL_DATA"])
ZURICH = "Europe/Zurich"
CATALOG = """site,point,unit,kind,role,submeter_of,tariff,carbon,area_m2,computed_as
*,main,kWh,cumulative,,,day-night,grid,"1,250.5",
B,main,,,,,,,400,
A,school,kWh,cumulative,sub,main,day-night,,,
A,flat,Wh,cumulative,sub,main,day-night,,,
A,heat,kWh,cumulative,,,,,,
A,rest,kWh,,,main,,,,{main} - sum(role=sub)
A,cop,,,,,,,,{heat} / {flat}
A,=A1,°C,gauge,,,,,,
A,room,°C,gauge,,,,,,
A,lift,K,,,,,,,{=A1} - {room}
"""
PRICES = [("2014-01-01", 0.28, 0.18, 0.5), ("2015-06-10", 0.33, 0.21, 0.75)]
ENTRY = """[[tariffs]]
name = "day-night"
from = "{}"
currency = "CHF"
per = "kWh"
tz = "Europe/Zurich"
price = {}
bands = [{{ during = "22:00-06:00", price = {} }}]
daily = {}
"""
CONFIG = "".join(ENTRY.format(*prices) for prices in PRICES)
CONFIG += '[[tariffs]]\nname = "grid"\ncurrency = "kgCO2e"\nper = "MWh"\nprice = 128\n'


def moved(name, start="2015-01-01"):
    """A year of hourly values, from another start and with no hour missing."""
    values = pd.read_csv(DATA / f"baselines/{name}.csv")["value"].dropna().to_numpy()
    return pd.Series(values, pd.date_range(start, periods=len(values), freq="h", tz="UTC", unit="ms"))


def register(use):
    return 1000 + use.cumsum().shift(fill_value=0)


def read_series():
    meter = pd.read_csv(DATA / "hslu-meters/eboBookEleMeter.csv", sep=";")
    meter.index = pd.DatetimeIndex(meter["timestamp"]).tz_localize(ZURICH, ambiguous="infer").tz_convert("UTC")
    two_years = pd.concat([moved("school_elec", "2014-01-01"), moved("school_elec") * 0.9])
    return {
        ("A", "main"): meter["eleMeterVal"].astype(float).sort_index(),
        ("A", "school"): register(moved("school_elec")),
        ("A", "flat"): register(moved("flat_a_elec") * 1000),
        ("A", "heat"): register(moved("heating_supply_temp") / 40),
        ("A", "=A1"): moved("heating_supply_temp"),
        ("A", "room"): moved("flat_a_roomtemp").shift(freq="20min"),
        ("B", "main"): register(two_years),
    }


SERIES = read_series()


@pytest.fixture(scope="module")
def api(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("money")
    (folder / "points.csv").write_text(CATALOG, encoding="utf-8")
    (folder / "config.toml").write_text(CONFIG)
    pd.concat(SERIES, names=["site", "point_id", "ts"]).rename("value").to_csv(folder / "rows.csv")
    flags = ["--points", folder / "points.csv", "--config", folder / "config.toml"]
    with serve([["load", "readings", folder / "rows.csv"]], flags) as url:
        yield url


def months(day=1, year=2015):
    return pd.DatetimeIndex([f"{year}-{month:02}-{day:02}" for month in range(2, 13)], tz=ZURICH)


def get(api, path, edges, **query):
    query |= {"from": str(edges[0].date()), "to": str(edges[-1].date()), "tz": ZURICH, "step": "1mo"}
    response = requests.get(f"{api}/v1/{path}", params=query, timeout=120)
    assert response.ok, response.text
    return response


def use(key, edges):
    """Between each two edges. Every edge has a reading."""
    return np.diff(SERIES[key].reindex(edges.tz_convert("UTC")).to_numpy())


def cost(key, edges, has_standing_charge):
    hours = pd.date_range(edges[0], edges[-1], freq="h")
    starts = hours[:-1]
    _, day, night, daily = np.array([PRICES[int(hour >= pd.Timestamp(PRICES[1][0], tz=ZURICH))] for hour in starts]).T
    price = np.where((starts.hour >= 22) | (starts.hour < 6), night, day).astype(float)
    charged = use(key, hours) * price + has_standing_charge * (starts.hour == 0) * daily.astype(float)
    return pd.Series(charged).groupby(edges.searchsorted(starts, side="right")).sum().to_numpy()


def assert_equal(actual, expected):
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(np.array(actual, dtype=float), expected, rtol=1e-6)


@pytest.mark.parametrize("source", ["auto", "raw"])
class TestRecipes:
    def test_a_tenants_bill(self, api, source):
        edges, flat = months(15), ("A", "flat")
        query = {"point": "flat", "anchor": 15, "unit": "kWh", "agg": "opening,closing,increase,cost"}
        [bill] = get(api, "sites/A/aggregates", edges, source=source, **query).json()["series"]
        assert_equal(bill["opening"], SERIES[flat][edges[:-1]].to_numpy() / 1000)
        assert_equal(bill["closing"], SERIES[flat][edges[1:]].to_numpy() / 1000)
        assert_equal(bill["increase"], use(flat, edges) / 1000)
        assert_equal(bill["cost"], cost(flat, edges, False) / 1000)
        assert (bill["units"]["cost"], set(bill["status"])) == ("CHF", {"measured"})

    def test_the_remainder_and_the_cop(self, api, source):
        edges = months()
        answer = get(api, "sites/A/aggregates", edges, point=["rest", "cop"], agg="auto", source=source).json()
        main, school, flat, heat = (use(("A", point), edges) for point in ["main", "school", "flat", "heat"])
        assert_equal(answer["series"][0]["auto"], main - school - flat / 1000)
        assert_equal(answer["series"][1]["auto"], heat / (flat / 1000))

    def test_cost_and_carbon_for_each_square_metre_against_last_year(self, api, source):
        query = {"point": "main", "agg": "cost,carbon", "per": "area_m2", "source": source}
        edges, main = months(), ("B", "main")
        [site] = get(api, "aggregates", edges, site="B", compare="-1y", **query).json()["series"]
        for suffix, own in [("", edges), ("@-1y", months(year=2014))]:
            assert_equal(site[f"cost{suffix}"], cost(main, own, True) / 400)
            assert_equal(site[f"carbon{suffix}"], use(main, own) * 0.128 / 400)
        [estate] = get(api, "aggregates", edges, site="*", combine="sum", **query).json()["series"]
        assert_equal(estate["cost"], (cost(main, edges, True) + cost(("A", "main"), edges, True)) / 1650.5)

    def test_a_difference_of_temperatures(self, api, source):
        edges = months()
        both = pd.concat([SERIES["A", "=A1"], SERIES["A", "room"]], axis=1, sort=True).ffill()
        lift = (both[0] - both[1])[edges[0] : edges[-1] - pd.Timedelta("1ms")]
        [line] = get(api, "sites/A/aggregates", edges, point="lift", unit="°F", source=source).json()["series"]
        assert_equal(line["mean"], 1.8 * lift.groupby(edges.searchsorted(lift.index, side="right")).mean().to_numpy())


def test_a_workbook_has_numbers_local_dates_and_names_as_text(api):
    query = {"point": ["=A1", "main"], "agg": "auto"}
    file = get(api, "sites/A/aggregates", months(), format="xlsx", access_token="kept-out", **query).content
    workbook = openpyxl.load_workbook(io.BytesIO(file))
    header, *rows = workbook["Data"].values
    assert header == ("ts", "=A1 (°C)", "main (kWh)", "=A1 status", "main status")
    assert [row[0] for row in rows] == [datetime(2015, month, 1) for month in range(2, 12)]
    assert_equal([row[2] for row in rows], use(("A", "main"), months()))
    assert all(cell.data_type != "f" for sheet in workbook for row in sheet for cell in row)
    about = list(workbook["About"].values)
    assert ("point", "=A1") in about
    assert "kept-out" not in str(about)
