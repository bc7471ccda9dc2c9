"""The path of a run, and the operations on it. Start with path.py."""
