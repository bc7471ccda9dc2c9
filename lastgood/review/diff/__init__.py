"""How two versions differ: pairs.py chooses them, compare.py compares them, notice.py says it in a line."""
