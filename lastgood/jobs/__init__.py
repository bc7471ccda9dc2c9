"""lastgood.toml, the job kinds and their clients."""
