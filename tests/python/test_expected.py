"""`/expected` on invented series whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import requests

ZONE = "Europe/Zurich"
# The clocks go forward in the history's last week.
HOURS = pd.date_range("2026-01-05", "2026-04-13", freq="h", tz=ZONE, inclusive="left")
FROM = pd.Timestamp("2026-04-01", tz=ZONE)
ASKED = HOURS >= FROM


def day(number, hours=24):
    start = pd.Timestamp(f"2026-04-{number:02}", tz=ZONE)
    return (start <= HOURS) & (start + pd.Timedelta(hours=hours) > HOURS)


def invented():
    chance, count = np.random.default_rng(1), len(HOURS)
    outdoors = pd.Series(5 + 6 * np.sin(np.arange(count) / 50) + chance.normal(0, 1, count), HOURS)
    is_open = (HOURS.day_of_week < 5) & (HOURS.hour >= 8) & (HOURS.hour < 18)
    truth = 40 + 20 * is_open - 1.5 * outdoors
    load = truth + chance.normal(0, 1, count)
    faulty = (load + 30 * day(2) - 25 * day(4, hours=5)).mask(day(7), 33.3).mask(day(9))
    on_change = load.where(chance.random(count) < 0.3)
    earlier_holiday = HOURS.strftime("%m-%d") == "03-19"
    quiet_weekends = truth + (load - truth) * np.where(HOURS.day_of_week < 5, 6, 1)
    return truth, {
        "OUT": outdoors,
        "PATCHY": outdoors.mask(day(3, hours=48)),
        "LOAD": load,
        "FAULTY": faulty,
        "HOLIDAYS": load - 20 * (is_open & (earlier_holiday | day(3))),
        "QUIET_WEEKENDS": quiet_weekends,
        "OTHER_FUTURE": load.mask(ASKED, 1e6),
        "SPIKED": load.mask(HOURS[1000] == HOURS, 1e12),
        "METER": faulty.fillna(40).cumsum().shift(fill_value=1).mask(day(9)),
        "METER_OTHER_FUTURE": faulty.cumsum().shift(fill_value=1).mask(ASKED, 5),
        "SETPOINT": pd.Series(21.0, HOURS),
        "PUMP": pd.Series(1.0 * is_open, HOURS),
        "ON_CHANGE": on_change,
        "ON_CHANGE_DEAD": on_change.mask(day(5, hours=72)),
        "LONG_FROZEN": load.mask(pd.Timestamp("2026-03-01", tz=ZONE) < HOURS, 12.5),
        "SPARSE_FROZEN": load.mask(day(7), 33.3)[::2],
        "NEW_METER": load.cumsum()[FROM:],
        "NEW": load[FROM - pd.Timedelta(days=10) :],
        "HUGE": load * 1e300,
    }


TRUTH, POINTS = invented()


@pytest.fixture(scope="module")
def url(serve, tmp_path_factory):
    path = tmp_path_factory.mktemp("invented") / "rows.csv"
    pd.DataFrame(POINTS).tz_convert("UTC").to_csv(path, index_label="ts")
    path.with_name("points.csv").write_text("site,point,kind\nS,NEW_METER,cumulative")
    with serve([["load", "readings", path, "--site", "S"]], ["--points", path.with_name("points.csv")]) as url:
        yield url


def ask(url, query, path="sites/S", status=200):
    answer = requests.get(f"{url}/v1/{path}/expected?from=2026-04-01&to=2026-04-13&tz={ZONE}&{query}", timeout=120)
    assert answer.status_code == status, answer.text
    return answer.json()


def line(url, query, **options):
    return ask(url, query, **options)["series"][0]


def spans(line):
    """Each kind, local start and number of hours."""
    times = [(span["kind"], pd.Timestamp(span["from"]), pd.Timestamp(span["to"])) for span in line["anomalies"]]
    return [
        (kind, f"{start.tz_convert(ZONE):%d %H}", (end - start).total_seconds() / 3600) for kind, start, end in times
    ]


def error(line):
    return np.sqrt(np.mean((line["expected"] - TRUTH[ASKED]) ** 2))


def test_a_driver_and_the_local_hour_explain_a_load(url):
    answer = ask(url, "point=LOAD&driver=OUT")
    driven = answer["series"][0]
    assert answer["ts"] == [hour.timestamp() * 1000 for hour in HOURS[ASKED]]
    assert "hint" not in answer
    np.testing.assert_allclose(driven["actual"], POINTS["LOAD"][ASKED])
    assert error(driven) < 1.5 < 5 < error(line(url, "point=LOAD"))
    assert (driven["model"]["kind"], driven["model"]["hours"], spans(driven)) == ("trees", sum(~ASKED), [])
    assert POINTS["LOAD"][ASKED].between(driven["low"], driven["high"]).mean() > 0.98
    assert error(line(url, "point=SPIKED&driver=OUT")) < 1.5
    keys = "key.site=S&key.point_id=LOAD&driver=S/OUT:value"
    assert line(url, keys, path="tables/readings_by_point_day")["expected"] == driven["expected"]


def test_each_fault_is_found_to_the_hour(url):
    found = spans(line(url, "point=FAULTY&driver=OUT"))
    assert found == [("high", "02 00", 24), ("low", "04 00", 5), ("stuck", "07 00", 24), ("silent", "09 00", 24)]
    meter = line(url, "point=METER&driver=OUT&agg=increase")
    assert spans(meter) == found
    assert [span[0] for span in spans(line(url, "point=SPARSE_FROZEN&driver=OUT"))] == ["stuck"]
    assert spans(line(url, "point=LONG_FROZEN")) == [("stuck", "01 00", 12 * 24)]


@pytest.mark.parametrize(
    ("point", "twin", "agg"), [("LOAD", "OTHER_FUTURE", "mean"), ("METER", "METER_OTHER_FUTURE", "increase")]
)
def test_nothing_from_the_range_reaches_the_model(url, point, twin, agg):
    one, other = (line(url, f"point={name}&driver=OUT&agg={agg}") for name in (point, twin))
    assert one["actual"] != other["actual"]
    assert [one[part] for part in ("expected", "low", "high", "model")] == [
        other[part] for part in ("expected", "low", "high", "model")
    ]


def test_habits_are_no_faults(url):
    for point in ("SETPOINT", "PUMP", "ON_CHANGE"):
        assert spans(line(url, f"point={point}&driver=OUT")) == [], point
    assert line(url, "point=PUMP")["model"]["kind"] == "median"
    assert [kind for kind, _, hours in spans(line(url, "point=ON_CHANGE_DEAD")) if hours >= 72] == ["silent"]


def test_one_holiday_does_not_hide_the_next(url):
    holidays, plain = (line(url, f"point={point}&driver=OUT") for point in ("HOLIDAYS", "LOAD"))
    assert spans(holidays) == [("low", "03 08", 10)]
    assert holidays["model"]["band"] < 1.5 * plain["model"]["band"]


def test_a_quiet_weekday_has_a_narrower_band(url):
    quiet = line(url, "point=QUIET_WEEKENDS&driver=OUT")
    widths = np.subtract(quiet["high"], quiet["low"])
    sunday, wednesday = (widths[day(number)[ASKED]].mean() for number in (5, 8))
    assert sunday < 0.75 * wednesday


def test_the_mean_of_a_meter_has_a_hint(url):
    for point in ("METER", "NEW_METER"):
        assert "agg=increase" in ask(url, f"point={point}")["hint"]
    for query in ("point=METER&agg=increase", "point=SETPOINT", "point=PUMP"):
        assert "hint" not in ask(url, query)


def test_an_hour_without_its_driver_has_a_wider_band(url):
    patchy = line(url, "point=LOAD&driver=PATCHY")
    widths = np.subtract(patchy["high"], patchy["low"])
    assert widths[day(4)[ASKED]].min() > 2 * widths[day(1)[ASKED]].max()
    assert spans(patchy) == []


def test_what_cannot_be_learned_is_null_with_a_hint(url):
    for point in ("NEW", "HUGE", "NOWHERE"):
        answer = ask(url, f"point={point}")
        assert "too little history" in answer["hint"]
        assert (answer["series"][0]["model"], set(answer["series"][0]["expected"])) == (None, {None})
    answer = ask(url, "point=LOAD&driver=TYPO")
    assert 'The driver "TYPO" is left out' in answer["hint"]
    assert answer["series"][0]["expected"] == line(url, "point=LOAD&driver=LOAD")["expected"]
    assert line(url, "point=LOAD&driver=NEW_METER")["expected"] == answer["series"][0]["expected"]
    table = {"path": "tables/readings_by_point_day", "status": 400}
    assert "each key" in ask(url, "key.site=S&key.point_id=LOAD&driver=S:value", **table)["detail"]
    assert "agg" in ask(url, "point=LOAD&agg=max", status=400)["detail"]
    assert "driver" in ask(url, "driver=nope", path="devices/van", status=400)["detail"]


def test_a_baseline_is_learned_once(url):
    def learned():
        metrics = requests.get(f"{url}/metrics", timeout=60).text.split("\ntrendgate_baselines_learned_total ")
        return int(metrics[1].split()[0])

    before = learned()
    assert line(url, "point=OUT&driver=PUMP") == line(url, "point=OUT&driver=PUMP")
    assert learned() == before + 1
