"""PostgreSQL, MySQL and SQLite as sources of rows."""
