"""Each peer in a virtual environment of its own, made once and kept in .cache/."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

_CACHE = Path(__file__).parents[1] / ".cache"
_GLUE = ("confluent-kafka", "msgspec")  # to read events as fast as skewd can
_REQUIREMENTS = {
    "datacompy": ("datacompy==1.1.*", "pyarrow"),
    "evidently": ("evidently==0.7.*", "pandas<3", "pyarrow"),
    "nannyml": ("nannyml==0.13.*", "statsmodels", "numpy<2", "pyarrow<18"),
    "scouter": ("scouter-ml==0.25.*", "numpy", "polars", "pyarrow"),
}
NO_TELEMETRY = os.environ | {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}


def python_of(peer: str) -> Path:
    """The interpreter that can import this peer."""
    requirements = (*_REQUIREMENTS[peer], *_GLUE)
    folder = _CACHE / f"{peer}-{hashlib.sha256(repr(requirements).encode()).hexdigest()[:8]}"
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        print(f"Installing {peer} into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        install = [str(python), "-m", "pip", "install", "--quiet", "--no-compile", *requirements]
        subprocess.run(install, check=True, stdout=sys.stderr)
        ready.touch()
    return python
