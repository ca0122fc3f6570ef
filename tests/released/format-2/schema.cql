CREATE TABLE readings_by_point_day (
    site     text,
    point_id text,
    day      date,
    ts       timestamp,
    value    double,
    quality  tinyint,
    PRIMARY KEY ((site, point_id, day), ts)
) WITH CLUSTERING ORDER BY (ts DESC)
  AND default_time_to_live = 34214400
  AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'DAYS', 'compaction_window_size': 14};
CREATE TABLE latest_by_site (
    site     text,
    point_id text,
    ts       timestamp,
    value    double,
    PRIMARY KEY ((site), point_id)
);
CREATE TABLE device_events (
    device_id uuid,
    bucket    date,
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
CREATE TABLE hourly_rollups (
    source         text,
    series         text,
    field          text,
    month          date,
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
    m2             double,
    area           double,
    increase       double,
    meter_first_ts timestamp,
    meter_first    double,
    meter_last_ts  timestamp,
    meter_last     double,
    sum_sin        double,
    sum_cos        double,
    tied_start     boolean,
    area_sin       double,
    area_cos       double,
    meter_trace    text,
    made_with      int,
    PRIMARY KEY ((source, series, field, month), hour)
);
CREATE TABLE packed_rollups (
    source text,
    series text,
    field  text,
    month  date,
    day    timestamp,
    hours  blob,
    PRIMARY KEY ((source, series, field, month), day)
);
CREATE TABLE rollup_checkpoints (
    source       text,
    part         text,
    bucket       date,
    since        timestamp,
    series       text,
    searched_at  timestamp,
    rechecked_at timestamp,
    rolled_until timestamp,
    made_with    int,
    PRIMARY KEY ((source, part, bucket), since, series)
);
CREATE TABLE device_days (
    source        text,
    tz            text,
    bucket        date,
    day_start     timestamp,
    device_id     text,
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
    rules         int,
    made_with     int,
    parked_fuel_loss_pct double,
    PRIMARY KEY ((source, tz, bucket), day_start, device_id)
);
CREATE TABLE device_names (
    source    text,
    bucket    date,
    since     timestamp,
    device_id text,
    name      text,
    PRIMARY KEY ((source, bucket), since, device_id)
);
CREATE TABLE pumps (pump text, month text, shard int, at timestamp, flow float, note text, PRIMARY KEY ((pump, month, shard), at));
