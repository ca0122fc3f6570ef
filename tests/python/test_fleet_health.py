"""`/v1/fleet/health` against the truth of a simulated fleet. With `-s` it prints its figures."""

import csv
import io
import math
import random
from datetime import date, timedelta

import numpy as np
import pytest
import requests
from simulated_fleet import DAYS, FIRST_DAY, LAST_DAY, Vehicle, events_of

CATALOG = f"""device_id,serviced_on,service_every_km,service_every_engine_h,model
overdue,{FIRST_DAY + timedelta(days=10)},2000,,
due-later,{FIRST_DAY + timedelta(days=35)},20000,150,
long-ago,2025-06-01,1000000,,
bigger,,,,Luton
unseen,2026-01-01,100,,
"""


@pytest.fixture(scope="module")
def vehicles():
    chance = random.Random(1)
    fleet = [Vehicle(f"van-{n}", 0.15 * chance.gauss(1, 0.03), reports_while_parked=n % 3 > 0) for n in range(30)]
    fleet += [Vehicle(f"truck-{n}", 0.11 * chance.gauss(1, 0.03)) for n in range(4)]
    fleet += [
        Vehicle("bigger", thirst=0.185),
        Vehicle("thirsty", recent_excess=0.2),
        Vehicle("always-thirsty", thirst=0.18),
        Vehicle("leaking", parked_losses=dict.fromkeys(range(DAYS - 14, DAYS), 1.5)),
        Vehicle("tapped", parked_losses={DAYS - 4: 15}, reports_while_parked=False),
        Vehicle("idler", idle_steps=14),
        *map(Vehicle, ["overdue", "due-later", "long-ago"]),
    ]
    return {vehicle.name: vehicle.simulate() for vehicle in fleet}


@pytest.fixture(scope="module")
def url(serve, vehicles, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "events.csv").write_text(events_of(vehicles.values()))
    (folder / "vehicles.csv").write_text(CATALOG)
    with serve([["load", "events", folder / "events.csv"]], ["--vehicles", folder / "vehicles.csv"]) as url:
        yield f"{url}/v1/fleet/health"


@pytest.fixture(scope="module")
def answer(url):
    return requests.get(url, timeout=120).json()


@pytest.fixture(scope="module")
def rows(answer):
    return {row["name"]: row for row in answer["devices"]}


def test_the_faulty_come_first_and_the_healthy_have_no_flags(rows):
    flagged = {name: " ".join(row["flags"]) for name, row in rows.items() if row["flags"]}
    healthy = [row for name, row in rows.items() if name.startswith(("van", "truck"))]
    print(
        "\n",
        flagged,
        "\nhealthy:",
        [
            sorted(row[key] for row in healthy if row[key] is not None)[-1]
            for key in ("excess_fuel", "parked_fuel_loss_pct")
        ],
    )
    assert list(flagged) == list(rows)[:6]
    assert list(flagged)[:2] == ["leaking", "tapped"]
    assert set(list(flagged)[2:4]) == {"thirsty", "always-thirsty"}
    assert list(flagged)[4:] == ["overdue", "idler"]
    assert "than it used to need" in flagged["thirsty"]
    assert "than like vehicles need" in flagged["always-thirsty"]
    assert f"on {LAST_DAY - timedelta(days=3)} alone" in flagged["tapped"]
    for name in ("thirsty", "always-thirsty"):
        assert rows[name]["excess_fuel"] == pytest.approx(0.2, abs=0.06)
    for name, pct in [("leaking", 21), ("tapped", 15)]:
        assert rows[name]["parked_fuel_loss_pct"] == pytest.approx(pct, abs=3)
        assert abs(rows[name]["excess_fuel"]) < 0.08


def test_service_and_idling_follow_the_truth(rows, vehicles):
    km = np.cumsum(np.array(vehicles["overdue"].truth)[10:, 0])
    assert rows["overdue"]["km_since_service"] == pytest.approx(km[-1], rel=0.005)
    assert rows["overdue"]["service_due_on"] == str(FIRST_DAY + timedelta(days=10 + int(np.argmax(km >= 2000))))
    hours = np.array(vehicles["due-later"].truth)[:, 1:].sum(axis=1)
    assert rows["due-later"]["engine_h_since_service"] == pytest.approx(hours[35:].sum(), rel=0.02)
    due = LAST_DAY + timedelta(days=math.ceil((150 - hours[35:].sum()) / hours[-28:].mean()))
    assert abs(date.fromisoformat(rows["due-later"]["service_due_on"]) - due).days <= 2
    _, moving, idle = np.sum(vehicles["idler"].truth[-14:], axis=0)
    assert rows["idler"]["idle_share"] == pytest.approx(idle / (idle + moving), abs=0.02)


def test_what_the_days_cannot_tell_is_null_or_hinted(answer, rows):
    assert answer["last_day"] == str(LAST_DAY)
    assert 'since the service of "long-ago" have no summary' in answer["hint"]
    assert 'No recent day of "unseen"' in answer["hint"]
    assert [key for key, value in rows["unseen"].items() if value] == ["device_id", "name"]
    assert rows["van-1"]["km_since_service"] is None


def test_a_choice_an_earlier_day_and_a_file(url, rows):
    assert requests.get(f"{url}?device=always-thirsty", timeout=120).json()["devices"] == [rows["always-thirsty"]]
    earlier = requests.get(f"{url}?to={LAST_DAY - timedelta(days=13)}", timeout=120).json()
    assert earlier["last_day"] == str(LAST_DAY - timedelta(days=14))
    assert {row["name"] for row in earlier["devices"] if row["flags"]} <= {"always-thirsty", "overdue", "idler"}
    assert requests.get(f"{url}?to=2025-01-01", timeout=120).status_code == 404
    lines = csv.DictReader(io.StringIO(requests.get(f"{url}?format=csv", timeout=120).content.decode("utf-8-sig")))
    assert [(line["name"], line["flags"]) for line in lines] == [
        (name, " ".join(row["flags"])) for name, row in rows.items()
    ]
