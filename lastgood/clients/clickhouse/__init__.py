"""The ClickHouse client, for a server or the embedded engine."""
