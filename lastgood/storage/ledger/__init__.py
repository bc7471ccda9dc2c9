"""The ledger. All of its SQL is here, and what comes out is frozen, typed rows."""
