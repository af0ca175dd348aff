"""A YAML file to typed values.

The type that is wanted decides what a scalar means, not YAML's guess: a password `0123`, a feature
`no` and an `eps` of `1e-9` all arrive as written. Errors name the line and the key.
"""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode
from yaml.composer import Composer
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.reader import ReaderError
from yaml.resolver import Resolver

from monitor.config.scalars import Place
from monitor.errors import InputError
from monitor.kafka.settings import Block
from monitor.remote import Remote, is_url

T = TypeVar("T")

MOST_BYTES = 1 << 20
MOST_VALUES = 200_000  # counting what aliases repeat
_TAG = "tag:yaml.org,2002:"
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SHAPES = {MappingNode: "keys and values", SequenceNode: "a list", ScalarNode: "a single value"}
_fields = cache(lambda kind: {field.name: field for field in msgspec.structs.fields(kind)})


def read_typed(path: Path, kind: type[T]) -> T:
    """`Annotated[X, parse]` passes a scalar's text to `parse`. `object` skips a value."""
    try:
        value: T = _Reader(path).read(_read_document(path), kind, "")
    except RecursionError:
        raise InputError(f"{path}: an alias refers to itself. Write the keys out") from None
    return value


class _Loader(Composer, CParser, Resolver):
    """libyaml's parser, with Python's composer: the one in C crashes on deep nesting."""

    def __init__(self, data: bytes) -> None:
        CParser.__init__(self, data)
        Composer.__init__(self)
        Resolver.__init__(self)


def _read_bytes(path: Path) -> bytes:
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


def _read_document(path: Path) -> Node:
    """Errors never quote the file, since any line may hold a secret."""
    data = _read_bytes(path)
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


class _Located(InputError):
    """It already names its line and key."""


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = 0

    def read(self, node: Node, kind: Any, key: str) -> Any:
        if kind is object:
            return None
        with self._at(node, key):
            if not node.tag.startswith(_TAG):
                raise InputError("a value that starts with ! needs quotes")
            if get_origin(kind) in (Union, UnionType):
                return self._one_of(node, [k for k in get_args(kind) if k is not NoneType], key)
            if _shape(kind) is MappingNode:
                return self._mapping(node, kind, key)
            if _shape(kind) is SequenceNode:
                items = node.value if isinstance(node, SequenceNode) else [node]
                item = get_args(kind)[0]
                return tuple(self.read(n, item, f"{key}[{i}]") for i, n in enumerate(items))
            return self._scalar(self._text(node, key), kind)

    @contextmanager
    def _at(self, node: Node, key: str) -> Iterator[None]:
        try:
            self._values += 1 + len(node.value) // 100
            if self._values > MOST_VALUES:
                raise InputError(f"over the limit of {MOST_VALUES:,} values, with aliases expanded")
            yield
        except _Located:
            raise
        except InputError as error:
            place = f"{self._path}, line {node.start_mark.line + 1}"
            raise _Located(": ".join(filter(None, [place, key, str(error)]))) from None

    def _one_of(self, node: Node, kinds: list[Any], key: str) -> Any:
        fitting = [kind for kind in kinds if isinstance(node, _shape(kind))] or kinds[:1]
        if len(fitting) == 1:
            return self.read(node, fitting[0], key)
        text = self._text(node, key)  # any scalar will do: unquoted, it means what it does in JSON
        if isinstance(node, ScalarNode) and not node.style:
            with suppress(msgspec.DecodeError):
                literal = text.lower() if node.tag == f"{_TAG}bool" else text
                value = msgspec.json.decode(literal, type=bool | int | float)
                if str(value).lower() == literal:  # version 1.10 is not version 1.1
                    return value
        return text

    def _mapping(self, node: Node, kind: Any, key: str) -> Any:
        if node.tag == f"{_TAG}bool":
            name = key.rpartition(".")[2]
            raise InputError(f"write `{name}: {{}}` for its defaults, or leave it out")
        pairs = {} if _is_null(node) else self._pairs(node, key)
        prefix = f"{key}." if key else ""
        if get_origin(kind) is dict:
            item = get_args(kind)[1]
            return {
                name: self.read(value, item, prefix + name) for name, (_, value) in pairs.items()
            }
        fields, values = _fields(kind), {}
        for name, (name_node, value) in pairs.items():
            if name not in fields:
                with self._at(name_node, key):
                    raise InputError(_unknown(name, list(fields), issubclass(kind, Block)))
            # An empty block counts, so that a bare `tls:` is never taken for no TLS.
            if not _is_null(value) or (not value.value and _is_block(fields[name].type)):
                values[name] = self.read(value, fields[name].type, prefix + name)
        if absent := [name for name in fields if fields[name].required and name not in values]:
            raise InputError(f"add `{absent[0]}`: it is required")
        return kind(**values)

    def _pairs(self, node: Node, key: str) -> dict[str, tuple[Node, Node]]:
        merged: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        with self._at(node, key):
            _expect(node, MappingNode)
        for name, value in node.value:
            with self._at(name, key):
                _expect(name, ScalarNode)
                if name.tag == f"{_TAG}merge":
                    for source in value.value if isinstance(value, SequenceNode) else [value]:
                        merged = self._pairs(source, key) | merged
                elif name.value in own:
                    first = own[name.value][0].start_mark.line + 1
                    raise InputError(f"`{name.value}` is also on line {first}: keep one")
                else:
                    own[name.value] = name, value
        return merged | own

    def _text(self, node: Node, key: str) -> str:
        if isinstance(node, MappingNode) and [name.value for name, _ in node.value] == ["file"]:
            file = self.read(node.value[0][1], Path, key)
            try:
                return _read_bytes(file).decode("utf-8-sig").strip("\r\n")
            except UnicodeError:
                raise InputError(f"{file} is not UTF-8 text") from None
        _expect(node, ScalarNode)
        if _is_null(node) and not node.value:
            raise InputError("it has no value: give it one")
        return _VARIABLE.sub(_variable, node.value)

    def _scalar(self, text: str, kind: Any) -> Any:
        if kind is Place:
            return Remote(text).url if is_url(text) else self._scalar(text, Path)
        if get_origin(kind) is Annotated:
            return kind.__metadata__[0](text)
        if get_origin(kind) is Literal and text not in (choices := get_args(kind)):
            raise InputError(f"must be one of {', '.join(choices)}")
        if kind is Path:
            if not text or "\0" in text:
                raise InputError("must be a path")
            return self._path.absolute().parent / os.path.expanduser(text)  # noqa: PTH111
        if kind is bool:
            if text.lower() not in _BOOLEANS:
                raise InputError("must be true or false")
            return _BOOLEANS[text.lower()]
        if kind is int:
            if not re.fullmatch(r"-?[0-9]{1,18}", text):
                raise InputError("must be a whole number")
            return int(text)
        return text


def _variable(match: re.Match[str]) -> str:
    escaped, name, default = match.groups()
    if escaped:
        return match[0][1:]
    if (value := os.environ.get(name) or default) is None:
        raise InputError(f"the environment variable {name} is not set, or is empty: set it")
    return value


def _shape(kind: Any) -> type[Node]:
    if get_origin(kind) is tuple:
        return SequenceNode
    return MappingNode if get_origin(kind) is dict or _is_struct(kind) else ScalarNode


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _is_block(kind: Any) -> bool:
    return get_origin(kind) is UnionType and _is_struct(get_args(kind)[0])


def _is_null(node: Node) -> bool:
    return node.tag == f"{_TAG}null"


def _expect(node: Node, shape: type[Node]) -> None:
    if not isinstance(node, shape):
        raise InputError(f"expected {_SHAPES[shape]}, and found {_SHAPES[type(node)]}")


def _unknown(name: str, known: list[str], secret: bool) -> str:
    """Among secrets, a stray key may be part of one: `{password: abc,def}` makes a key `def`."""
    close = difflib.get_close_matches(name.lower(), known, n=1)
    shown = (
        "" if secret and not (close and re.fullmatch(r"[A-Za-z_.-]+", name)) else f" {name!r:.80}"
    )
    fix = f"Did you mean `{close[0]}`?" if close else f"The keys here are {', '.join(known)}"
    return f"unknown key{shown}. {fix}"
