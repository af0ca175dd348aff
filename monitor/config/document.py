"""A YAML file as a tree of untyped nodes that know their line."""

import re
from pathlib import Path

import yaml
from yaml.composer import Composer
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.reader import ReaderError
from yaml.resolver import Resolver

from monitor.errors import InputError

MOST_BYTES = 1 << 20


class _Loader(Composer, CParser, Resolver):
    """libyaml's parser, with Python's composer: the one in C crashes on deep nesting."""

    def __init__(self, data: bytes) -> None:
        CParser.__init__(self, data)
        Composer.__init__(self)
        Resolver.__init__(self)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        raise InputError(
            f"{path} is over the limit of {MOST_BYTES >> 20} MB: is it the right file?"
        )
    return data


def read_document(path: Path) -> yaml.Node:
    """Errors never quote the file, since any line may hold a secret."""
    data = read_bytes(path)
    try:
        root = _Loader(data).get_single_node()
    except ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        assert error.problem_mark
        line = error.problem_mark.line + 1
        problem = _problem(error, data.split(b"\n")[max(line - 2, 0) : line])
        raise InputError(f"{path}, line {line}: {problem}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a config") from None
    if root is None:
        raise InputError(f"{path} is empty: a config needs `kafka` and `models`")
    return root


def _problem(error: yaml.MarkedYAMLError, lines: list[bytes]) -> str:
    """`lines` end with the one at which the parser gave up."""
    line = b"".join(lines[-1:])
    if re.match(rb" *\t", line):
        return "YAML is indented with spaces: replace the tab"
    if "\N{NO-BREAK SPACE}".encode() in b"".join(lines):
        return "this line or the one above has a no-break space: type a plain one"
    if line.startswith(b"```"):
        return "this is Markdown's code fence: remove it"
    if b"${" in line and "flow" in (error.context or ""):
        return 'inside [] or {}, put quotes around a variable: "${NAME}"'
    if "single document" in (error.context or ""):
        return "a second YAML document starts here: remove the ---"
    problem = re.sub(r" '[^']{2,}'", "", error.problem or "")
    return f"not valid YAML ({problem}). Check the indentation, and quote values with punctuation"
