"""Programs that are installed beside Python."""

import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".cache" / "tools"


def program(package, *names):
    """The path of the first of these that is installed. Without any, the test is skipped."""
    for name in names or [package]:
        if path := shutil.which(name):
            return path
    pytest.skip(f"needs {names[0] if names else package}: apt install {package}")


def from_conda_forge(name, package):
    """The same for a program that Debian lacks, which .ci/run installs in .cache/tools."""
    if path := shutil.which(name) or shutil.which(name, path=TOOLS / "bin"):
        return path
    pytest.skip(f"needs {name}: micromamba create -p .cache/tools -c conda-forge {package}")


def succeed(*command, **options):
    """Its output, which also explains a failure."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
