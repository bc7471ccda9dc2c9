-- Made-up traces of a small shop, for the last three weeks. Each day's are the same on every run.
-- Each afternoon one service has a bad spell.
CREATE TABLE traces
(
    timestamp DateTime COMMENT 'when the request began',
    service_name LowCardinality(String),
    operation_name LowCardinality(String),
    duration_ns UInt64 COMMENT 'how long the request took, in nanoseconds',
    status_code LowCardinality(String) COMMENT 'OK or ERROR'
)
ENGINE = MergeTree
ORDER BY timestamp
COMMENT 'One row for each request';

INSERT INTO traces
WITH
    today() - intDiv(number, 9000) AS day,
    number % 9000 AS n,
    seed -> cityHash64(toUInt32(day), n, seed) % 1000000 / 1000000 AS chance,
    toDateTime(day) + toUInt32(86399 * chance(1)) AS time,
    toHour(time) AS hour,
    [1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6][1 + toUInt8(12 * chance(2))] AS service,
    service = 2 + toUInt32(day) % 5 AND hour BETWEEN 13 AND 15 AS incident
SELECT
    time,
    ['frontend', 'backend', 'cart', 'checkout', 'payment', 'email'][service],
    ['GET /', 'GET /api/products', 'POST /api/cart', 'POST /api/checkout', 'charge card', 'send receipt'][service],
    toUInt64(1e6 * [38, 64, 22, 140, 210, 85][service] * (0.5 - 0.6 * log(1.000001 - chance(3))) * if(incident, 4, 1)),
    if(chance(4) < if(incident, 0.3, 0.002 * service), 'ERROR', 'OK')
FROM numbers(21 * 9000)
-- Quiet nights, and some days busier than others.
WHERE chance(5) < (0.55 - 0.4 * cos(2 * pi() * (hour - 3) / 24)) * (0.8 + cityHash64(toUInt32(day)) % 20 / 100);
