"""A model as a judge: a job kind, a gate and a library class."""
