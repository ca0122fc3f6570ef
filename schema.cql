-- The tables that trendgate reads. `trendgate init` creates those that are missing, in the keyspaces that its
-- flags name; `trendgate init --print` shows the statements.

-- Keep three copies in each data centre that has three nodes or more.
CREATE KEYSPACE IF NOT EXISTS telemetry WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1};

-- One partition per point per day, so that a partition stays small however long a point reports.
-- The TTL is 396 days: a year, and a month to compare it with. 14-day windows make 28 of them.
CREATE TABLE IF NOT EXISTS telemetry.readings_by_point_day (
    site     text,
    point_id text,
    day      date,      -- the UTC date of ts
    ts       timestamp,
    value    double,
    quality  tinyint,
    PRIMARY KEY ((site, point_id, day), ts)
) WITH CLUSTERING ORDER BY (ts DESC)
  AND default_time_to_live = 34214400
  AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'DAYS', 'compaction_window_size': 14};

-- One row per point, overwritten by each reading, so that a whole site is one partition read.
CREATE TABLE IF NOT EXISTS telemetry.latest_by_site (
    site     text,
    point_id text,
    ts       timestamp,
    value    double,
    PRIMARY KEY ((site), point_id)
);

-- One partition per vehicle per day.
CREATE TABLE IF NOT EXISTS telemetry.device_events (
    device_id uuid,
    bucket    date,     -- the UTC date of ts
    ts        timestamp,
    lat       double,
    lon       double,
    speed     float,
    heading   smallint,
    fuel_pct  float,
    rpm       int,
    io_flags  int,
    PRIMARY KEY ((device_id, bucket), ts)
) WITH CLUSTERING ORDER BY (ts DESC)
  AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'DAYS', 'compaction_window_size': 1};

-- Optional, written by `trendgate rollup`: one row per field per rolled-up hour, even an empty one.
-- An hour with no row is read from the raw table. It has no TTL, so it outlives the raw rows.
CREATE TABLE IF NOT EXISTS telemetry.hourly_rollups (
    source         text,      -- keyspace.table of the raw rows
    series         text,      -- their key, as a JSON array of strings
    field          text,
    month          date,      -- the first day of the UTC month of hour
    hour           timestamp,
    count          bigint,
    first_ts       timestamp,
    first          double,
    last_ts        timestamp,
    last           double,
    min_ts         timestamp,
    min            double,
    max_ts         timestamp,
    max            double,
    sum            double,
    m2             double,    -- the sum of squared deviations from the hour's mean
    area           double,    -- value x milliseconds held, from first_ts to last_ts
    increase       double,    -- meter steps within the hour, taking each large fall for a reset
    meter_first_ts timestamp, -- these four only in rows of formats 1 and 2
    meter_first    double,
    meter_last_ts  timestamp,
    meter_last     double,
    sum_sin        double,    -- these two only for a heading
    sum_cos        double,
    tied_start     boolean,   -- only where several readings lie on the hour itself
    area_sin       double,    -- these two only for a heading
    area_cos       double,
    meter_trace    text,      -- the ends of its rising runs, where the extremes do not show them
    made_with      int,       -- a fingerprint of the table's config; null from another writer
    left_out       text,      -- where readings were of bad quality: their codes, and the figures of all
    PRIMARY KEY ((source, series, field, month), hour)
);

-- Optional, written by `trendgate rollup`: a copy of each whole day of hourly_rollups as one cell, which is
-- far quicker to read. A day with no sound copy is read from hourly_rollups.
CREATE TABLE IF NOT EXISTS telemetry.packed_rollups (
    source text,      -- these four as in hourly_rollups
    series text,
    field  text,
    month  date,
    day    timestamp, -- the start of the UTC day
    hours  blob,      -- empty unless the day is whole
    receipt blob,     -- when the raw rows of each hour expire, which tells a deletion from expiry
    PRIMARY KEY ((source, series, field, month), day)
);

-- Optional, written by `trendgate rollup`: the raw rows of each closed day as compressed columns, which are
-- far quicker to read. Raw rows serve any time that has no sound seal. Each row has a TTL of its own and is
-- overwritten to renew that, so do not give this table TimeWindowCompactionStrategy.
CREATE TABLE IF NOT EXISTS telemetry.sealed_days (
    source text,      -- these two as in hourly_rollups
    series text,
    month  date,
    since  timestamp, -- the start of the UTC day, or of a later part of a full one
    seal   blob,
    PRIMARY KEY ((source, series, month), since)
);

-- Optional, written by `trendgate rollup`: its series and how far it has got, for scheduled runs.
CREATE TABLE IF NOT EXISTS telemetry.rollup_checkpoints (
    source       text,      -- keyspace.table of the raw rows
    part         text,      -- the table's name and any --site, as a JSON array
    bucket       date,      -- these two are always the epoch
    since        timestamp,
    series       text,      -- as in hourly_rollups; '' for the row with the rest
    searched_at  timestamp, -- the end of the last sweep of all the raw rows
    rechecked_at timestamp,
    rolled_until timestamp,
    made_with    int,
    swept        double,    -- the share of the next sweep that is done
    extent       text,      -- where the series has raw rows and rollups, as JSON
    PRIMARY KEY ((source, part, bucket), since, series)
);

-- Optional, written by `trendgate rollup`: one row per device per day. A ranking reads one partition a day.
CREATE TABLE IF NOT EXISTS telemetry.device_days (
    source        text,       -- keyspace.table of the events
    tz            text,       -- the zone whose days these are
    bucket        date,       -- the UTC date of day_start
    day_start     timestamp,
    device_id     text,       -- '' marks the day as complete
    events        bigint,
    distance_m    double,
    moving_s      double,
    idle_s        double,
    trips         bigint,
    fuel_used_pct double,
    refuels       bigint,
    refuelled_pct double,
    max_speed     double,
    dwell_s       double,
    anomalies     bigint,
    rules         int,        -- the version of the rules that made the row
    made_with     int,        -- a fingerprint of the config and the zones; null from another writer
    parked_fuel_loss_pct double, -- the part of fuel_used_pct that went while it was parked
    receipt       blob,       -- a digest of its events, and when they expire
    PRIMARY KEY ((source, tz, bucket), day_start, device_id)
);

-- Optional, written by `trendgate load`: the names from which it made the ids of vehicles.
CREATE TABLE IF NOT EXISTS telemetry.device_names (
    source    text,      -- keyspace.table of the events
    bucket    date,      -- these two are always the epoch
    since     timestamp,
    device_id text,
    name      text,
    PRIMARY KEY ((source, bucket), since, device_id)
);
