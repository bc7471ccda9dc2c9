SELECT Service_Name, count() AS requests
FROM traces
WHERE count() > 100
GROUP BY service_name
ORDER BY requests DESC
