#!/bin/sh
# Stands in for pg_dump.
echo "INSERT INTO orders VALUES (1, 9.50);"
