"""lastgood.toml: its keys, and reading and checking it."""
