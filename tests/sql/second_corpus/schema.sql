CREATE DATABASE payroll;
CREATE TABLE payroll.drivers (id UInt32, salary UInt32) ENGINE = Memory;
CREATE DATABASE fleet;
USE fleet;
CREATE TABLE drivers
(
    id UInt32,
    full_name String,
    home_city LowCardinality(String),
    hired_on Date,
    rating Float64,
    mentor Nullable(String),
    languages Array(String)
)
ENGINE = MergeTree ORDER BY id COMMENT 'One row for each driver';
INSERT INTO drivers
SELECT
    number + 1,
    concat(['Åsa', 'Bo', 'Çelik', 'Dana', 'Émile'][1 + number % 5], ' ', ['Öberg', 'Li', 'Novák'][1 + intHash64(number) % 3]),
    ['Malmö', 'Oslo', 'Turku', 'Århus'][1 + intHash64(number + 100) % 4],
    toDate('2023-01-01') + toUInt16(intHash64(number + 200) % 700),
    3 + (intHash64(number + 300) % 2000) / 1000,
    if(number % 3 = 0, NULL, ['Ines', 'Jon'][1 + number % 2]),
    arraySlice(['sv', 'en', 'fi', 'no'], 1 + number % 3, 2)
FROM numbers(60);
CREATE TABLE rides
(
    ride_id UInt32,
    driver_id UInt32,
    started_at DateTime('UTC'),
    ended_at Nullable(DateTime('UTC')),
    city LowCardinality(String),
    state Enum8('done' = 1, 'cancelled' = 2, 'lost' = 3),
    distance_km Float64,
    wait_ms UInt32 COMMENT 'From booking to pick-up',
    fare Decimal(10, 2),
    tip Nullable(Decimal(10, 2)),
    seats UInt8,
    details String,
    labels Map(String, String)
)
ENGINE = MergeTree ORDER BY ride_id;
INSERT INTO rides
SELECT
    number + 1,
    1 + intHash64(number + 1000) % 55,
    toDateTime(1740787200 + number * 2500 + intHash64(number + 2000) % 2000, 'UTC') AS start,
    if((intHash64(number + 30000) % 10 AS outcome) < 8, start + toIntervalSecond(300 + intHash64(number + 40000) % 20000), NULL),
    ['Malmö', 'Oslo', 'Oslo', 'Turku', 'Århus'][1 + intHash64(number + 50000) % 5],
    multiIf(outcome < 8, 'done', outcome = 8, 'cancelled', 'lost'),
    0.5 + (intHash64(number + 60000) % 40000) / 1000,
    1000 + intHash64(number + 70000) % 900000,
    toDecimal64(400 + intHash64(number + 80000) % 9000, 2) / 100,
    if(number % 3 = 0, toDecimal64(intHash64(number + 90000) % 900, 2) / 100, NULL),
    1 + intHash64(number + 100000) % 4,
    concat('{"pay":{"by":"', ['card', 'cash', 'app'][1 + intHash64(number + 110000) % 3], '"},"stops":', toString(intHash64(number + 120000) % 12), '}'),
    map('app', ['ios', 'android'][1 + intHash64(number + 130000) % 2])
FROM numbers(4000);
CREATE TABLE SensorReadings
(
    Timestamp DateTime64(3, 'UTC'),
    VehicleId UInt16,
    SensorName LowCardinality(String),
    TempC Float64,
    LatencyP95 UInt32,
    BytesIn UInt32,
    BytesOut UInt32
)
ENGINE = MergeTree ORDER BY Timestamp;
INSERT INTO SensorReadings
SELECT
    fromUnixTimestamp64Milli(toInt64(1740787200000 + number * 600123), 'UTC'),
    1 + intHash64(number + 140000) % 12,
    ['cabin', 'battery', 'motor'][1 + intHash64(number + 150000) % 3],
    (intHash64(number + 160000) % 9000) / 100,
    intHash64(number + 170000) % 500,
    intHash64(number + 180000) % 5000,
    intHash64(number + 190000) % 9000
FROM numbers(2000);
