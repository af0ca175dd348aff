"""Waiting for a condition, on a machine of any speed."""

import time


def eventually(condition, deadline_s=60, every_s=0.02):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + deadline_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {deadline_s} s"
        time.sleep(every_s)
    return value
