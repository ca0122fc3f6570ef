"""Invented delivery vehicles, whose distance, hours and fuel are known, seen through imperfect trackers."""

import random
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

DAYS = 56
FIRST_DAY = date(2026, 1, 5)
LAST_DAY = FIRST_DAY + timedelta(days=DAYS - 1)
KM_PER_DEGREE = 111.19508
STEP_MINUTES = 3
SLOSH_PCT = 2.0


@dataclass
class Vehicle:
    name: str
    # Percent of a tank for a kilometre at 50 km/h.
    thirst: float = 0.15
    recent_excess: float = 0.0
    # Percent of a tank, by the day on whose early morning it goes.
    parked_losses: dict = field(default_factory=dict)
    idle_steps: int = 1
    # Otherwise it sends nothing while its engine is off.
    reports_while_parked: bool = True
    # For each day: the kilometres, and the hours of moving and of idling.
    truth: list = field(default_factory=list)
    rows: list = field(default_factory=list)

    def simulate(self):
        self.chance = random.Random(self.name)
        self.north_km, self.fuel = 0.0, 90.0
        for day in range(DAYS):
            self.simulate_day(day)
        return self

    def report(self, kmh, is_running):
        if is_running or self.reports_while_parked:
            gauge = self.fuel + self.chance.gauss(0, SLOSH_PCT if kmh else 0.2)
            lat = (self.north_km + self.chance.gauss(0, 0.004)) / KM_PER_DEGREE + 20
            self.rows.append(f"{self.name},{self.now:%FT%TZ},{lat:.6f},30,{kmh:.0f},{900 * is_running},{gauge:.1f}")

    def park_until(self, time):
        while self.now < time:
            self.report(0, is_running=False)
            self.now = min(time, self.now + timedelta(minutes=30))

    def simulate_day(self, day):
        midnight = datetime.combine(FIRST_DAY + timedelta(days=day), datetime.min.time(), UTC)
        self.now, totals = midnight, [0.0, 0.0, 0.0]
        self.park_until(midnight + timedelta(hours=2))
        self.fuel -= self.parked_losses.get(day, 0)
        self.park_until(midnight + timedelta(hours=7))
        thirst = self.thirst * (1 + self.recent_excess * (day >= DAYS - 14)) * self.chance.gauss(1, 0.04)
        usual_kmh, hours = self.chance.uniform(30, 85), STEP_MINUTES / 60
        for trip in range(self.chance.randint(2, 4) if day % 7 < 5 else 0):
            for _ in range(self.idle_steps):
                self.report(0, is_running=True)
                self.fuel -= 7 * thirst * hours
                totals[2] += hours
                self.now += timedelta(minutes=STEP_MINUTES)
            kmh = 0
            for _ in range(self.chance.randint(8, 16)):
                self.report(kmh, is_running=True)
                kmh = usual_kmh * self.chance.uniform(0.8, 1.2)
                self.north_km += kmh * hours * (-1) ** trip
                # Town and motorway both cost more than a steady 55 km/h.
                self.fuel -= thirst * kmh * hours * (1 + ((kmh - 55) / 60) ** 2)
                totals[0] += kmh * hours
                totals[1] += hours
                self.now += timedelta(minutes=STEP_MINUTES)
            self.report(0, is_running=not self.reports_while_parked)
            self.now += timedelta(minutes=1)
            if trip == 0 and self.fuel < 70:
                self.fuel = 95.0
            self.park_until(self.now + timedelta(minutes=self.chance.randint(20, 70)))
        self.park_until(midnight + timedelta(days=1))
        self.truth.append(totals)


def events_of(vehicles):
    return "\n".join(
        ["device_id,ts,lat,lon,speed,rpm,fuel_pct", *(row for vehicle in vehicles for row in vehicle.rows)]
    )
