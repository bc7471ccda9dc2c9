"""Telegram: cards with buttons, and the poller that hears them pressed."""
