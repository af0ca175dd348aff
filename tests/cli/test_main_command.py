import os
import subprocess
import sys
from importlib.metadata import version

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
