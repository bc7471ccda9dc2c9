"""The report job kind."""
