"""The morning page: server-rendered, and thin over the runner's operations."""
