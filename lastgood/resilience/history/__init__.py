"""Whether a whole output is also right: its profile, compared with those of the nights before."""
