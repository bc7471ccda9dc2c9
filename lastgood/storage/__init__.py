"""The ledger, the archive and atomic publishing."""
