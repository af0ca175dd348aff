"""What one message may hold. All are far above real use."""

MAX_BYTES = 8 * 1024 * 1024
MAX_CONTAINERS = 50_000  # objects and lists in JSON, where two bytes can stand for a whole row
MAX_DEPTH = 500
MAX_ROWS = 10_000
