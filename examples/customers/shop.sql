-- Made-up orders: three products for each of 40 customers, on each of the last 30 days.
CREATE TABLE orders AS
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40)
SELECT customer.i AS customer, date('now', -day.i || ' days') AS day, 'product ' || product.i AS product,
       1000 * customer.i + 100 * product.i + (day.i * 7 + product.i) % 50 AS amount
FROM n AS customer, n AS day, n AS product
WHERE day.i <= 30 AND product.i <= 3;
