"""Classify, retry, validate. Needs no ledger and no configuration file."""
