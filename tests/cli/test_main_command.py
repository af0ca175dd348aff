import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.command import skewd


def test_the_version_is_the_installed_one():
    assert skewd("--version") == (0, f"skewd {version('skewd')}\n", "")


@pytest.mark.parametrize("format_", ["table", "json"])
def test_a_closed_pipe_is_no_verdict(tmp_path, format_):
    (table := tmp_path / "a.csv").write_text("x\n" + "1\n2\n" * 100)
    reading, writing = os.pipe()
    os.close(reading)
    program = [sys.executable, "-c", "from monitor.cli.main import main; main()"]
    done = subprocess.run(
        [*program, "compare", table, table, "--format", format_],
        stdout=writing,
        stderr=subprocess.PIPE,
        check=False,
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("arguments", ["compare a.csv a.csv --format json", "--version", "--help"])
def test_a_full_disk_is_no_verdict(tmp_path, arguments):
    (tmp_path / "a.csv").write_text("x\n1\n2\n")
    program = [sys.executable, "-c", "from monitor.cli.main import main; main()"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*program, *arguments.split()], stdout=full, stderr=subprocess.PIPE, cwd=tmp_path
        )
    assert done.returncode == 2
    assert done.stderr == b"error: cannot write the output: No space left on device\n"
