"""Running `skewd` in this process."""

import io
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from monitor.cli.main import main


class Run(NamedTuple):
    code: int
    out: str
    err: str


def skewd(line):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        patch.object(sys, "argv", ["skewd", *shlex.split(line)]),
        patch("logging.root.handlers", []),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as exit_,
    ):
        main()
    return Run(exit_.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
