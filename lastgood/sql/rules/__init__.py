"""Repairs that need no model. table.py lists them, and mend.py applies them."""
