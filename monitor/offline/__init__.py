"""The commands that run once and end: replay, compare and check."""
