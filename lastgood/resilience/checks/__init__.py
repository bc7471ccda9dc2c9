"""Whether an output is whole and fit to publish."""
