"""A second copy of the archive and the ledger, in a bucket or on another disk."""
