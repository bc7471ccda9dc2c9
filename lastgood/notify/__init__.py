"""Notices, Telegram cards and heartbeats, fed from the ledger."""
