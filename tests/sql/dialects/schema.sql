CREATE TABLE people (id Int32, name String, city Nullable(String), born Date32, boss Nullable(Int32), big Int64) ENGINE = Memory;
INSERT INTO people VALUES (1, 'Ada', 'Oslo', '1955-03-01', NULL, 9000000000000000000), (2, 'bob', 'Lima', '1990-12-31', 1, 9000000000000000000),
    (3, 'Zoë', NULL, '2001-06-15', 1, 8000000000000000000), (4, 'Cy\\d', 'Oslo', '1984-02-29', 2, 4);
CREATE TABLE sales (id Int32, person Int32, kind String, units Int32, price Decimal(10, 2), rate Decimal(4, 2), sold Date, paid Nullable(DateTime), weight Float64) ENGINE = Memory;
INSERT INTO sales VALUES (1, 1, 'tea', 7, 29.00, 0.07, '2024-12-30', '2025-01-02 09:05:00', 2.5), (2, 1, 'rice', 2, 1000.00, 0.05, '2025-01-05', NULL, 1.25),
    (3, 2, 'tea', 0, 10.00, 0.06, '2025-03-01', '2025-03-01 15:30:10', 3.5), (4, 2, 'Salt', -3, 2.50, 0.08, '2025-03-22', '2025-04-01 00:00:00', 0.5),
    (5, 3, 'rice', 4, 0.25, 0.07, '2025-03-22', '2025-03-23 12:00:00', 4);
