"""What a process costs."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


def cpu_s(pid: int) -> float:
    """So far, on all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mb(pid: int) -> float:
    """Not from `getrusage`, which counts the parent's memory too. 0 once it has exited."""
    return _status_mb(pid, "VmHWM")


def resident_mb(pid: int) -> float:
    return _status_mb(pid, "VmRSS")


def _status_mb(pid: int, field: str) -> float:
    with suppress(OSError):
        if size := re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(size[1]) * 1024 / 1e6
    return 0


@dataclass(frozen=True)
class Finished:
    output: str
    wall_s: float
    peak_mb: float


def finish(*command: object, env: dict[str, str] | None = None) -> Finished:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0.0
        words = list(map(str, command))
        with subprocess.Popen(words, stdout=output, stderr=errors, cwd=ROOT, env=env) as process:
            while process.poll() is None:
                peak = max(peak, peak_mb(process.pid))
                time.sleep(0.003)
        wall_s = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(
                f"error: {words[:4]} failed:\n{output.read()[-2000:]}{errors.read()[-3000:]}"
            )
        return Finished(output.read(), wall_s, peak)
