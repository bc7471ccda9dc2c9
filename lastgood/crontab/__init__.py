"""`init --crontab`: a crontab as a lastgood.toml."""
