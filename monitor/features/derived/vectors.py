"""An embedding's parts: its norm, how far it is from training, its form, subspace and topic."""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
import numpy as np
import simdjson
from numpy.typing import NDArray

from monitor.arrays import Floats, Ints
from monitor.features.derived.model import FOLDS, FULL_SCALE, Embedding
from monitor.features.keys import keys_of

Vectors = NDArray[np.float32]

MOST_DIMENSIONS = 8192
SOUND, ZEROS, WRONG_LENGTH, NOT_FINITE = range(4)
_LONGEST_TEXT = 64 * MOST_DIMENSIONS
_NORM_STEPS = 32  # to a doubling, so that half precision and rounded digits change nothing
_FOLD_STRIPES = 16  # to a standard deviation
_BRACKETED = re.compile(rb"\s*[\[{(](.*)[\]})]\s*", re.DOTALL)


def parts_of(column: Embedding, values: Sequence[object]) -> Floats:
    vectors, forms = read_vectors(values, column.dimensions)
    sound = np.flatnonzero(forms == SOUND)
    units, norms = to_units(vectors if len(sound) == len(forms) else vectors[sound])
    parts = np.empty((len(forms), 5))
    parts[:] = np.where(forms > ZEROS, np.inf, np.nan)[:, None]
    parts[:, 2] = forms
    parts[sound, 0] = np.exp2(np.rint(np.log2(norms) * _NORM_STEPS) / _NORM_STEPS)
    mean, prototypes, unused = column.arrays
    folds = folds_of(units)
    for fold in range(FOLDS):
        own, centred = sound[folds == fold], to_units(units[folds == fold] - mean)[0]
        parts[own, 3] = reach(centred, unused[fold]) > column.outside
        cosines = centred @ prototypes[fold]
        parts[own, 1], parts[own, 4] = column.topics.nearest(fold, cosines, FULL_SCALE)
    return parts


@np.errstate(over="ignore", invalid="ignore")
def read_vectors(values: Sequence[object], dimensions: int) -> tuple[Vectors, Floats]:
    """And each value's form: NaN where it is missing, and infinite where it is no vector."""
    vectors = np.zeros((len(values), dimensions), np.float32)
    forms = np.full(len(values), float(SOUND))
    write, size = struct.Struct(f"{dimensions}f").pack_into, 4 * dimensions
    memory, parser = vectors.reshape(-1).data, simdjson.Parser()
    for row, value in enumerate(values):
        numbers = numbers_in(value, parser)
        if isinstance(numbers, float):
            forms[row] = numbers
        elif len(numbers) != dimensions:
            forms[row] = WRONG_LENGTH
        elif isinstance(numbers, np.ndarray):
            vectors[row] = numbers
        else:
            try:
                write(memory, row * size, *numbers)
            except (struct.error, OverflowError):
                forms[row] = NOT_FINITE
    squares = np.einsum("ij,ij->i", vectors, vectors)
    forms[(forms == SOUND) & ~np.isfinite(squares)] = NOT_FINITE
    forms[(forms == SOUND) & (squares < 1e-30)] = ZEROS
    return vectors, forms


def numbers_in(value: object, parser: Any = None) -> Sequence[Any] | NDArray[Any] | float:
    """What a value lists, numbers or not. NaN where it is missing, infinite where it is no list."""
    if isinstance(value, msgspec.Raw | str | bytes):
        if len(value) > _LONGEST_TEXT:
            return np.inf
        text = value.encode(errors="replace") if isinstance(value, str) else bytes(value)
        parser = parser or simdjson.Parser()
        if text.startswith(b"[") and text.find(b"[", 1) < 0:
            try:  # straight to an array, which costs half as much as making Python's floats
                return np.frombuffer(parser.parse(text).as_buffer(of_type="d"))
            except (ValueError, TypeError, RuntimeError):
                pass
        return _numbers_in_text(text)
    if isinstance(value, np.ndarray):
        return value.ravel() if value.dtype.kind in "fiu" else value.ravel().tolist()
    if isinstance(value, list | tuple):
        return value[0] if len(value) == 1 and isinstance(value[0], list) else value
    return np.nan if value is None or value != value else np.inf


def _numbers_in_text(text: bytes) -> Sequence[Any] | NDArray[Any] | float:
    """Besides JSON, the ways in which Python, NumPy and PostgreSQL print a vector."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return numbers_in(msgspec.json.decode(text))
    if inside := _BRACKETED.fullmatch(text):
        with suppress(ValueError):
            return [float(word) for word in inside[1].replace(b",", b" ").split()]
    return np.inf if text.strip() else np.nan


def to_units(vectors: Vectors) -> tuple[Vectors, Floats]:
    """Scaled to a norm of 1, and their norms."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors * (1 / np.maximum(norms, 1e-20))[:, None], norms.astype(np.float64)


def reach(centred: Vectors, directions: Vectors) -> Floats:
    """How far each vector reaches in these directions."""
    return to_units(centred[:, : len(directions)] @ directions)[1]


def folds_of(units: Vectors) -> Ints:
    """Narrow stripes along one direction. Unlike a hash, they survive rounded digits."""
    return np.floor(units @ _direction(units.shape[1]) + 0.5).astype(np.int64) % FOLDS


@cache
def _direction(dimensions: int) -> Vectors:
    uniform = keys_of(np.arange(dimensions)) / 2.0**64 - 0.5
    return np.asarray(uniform * 12**0.5 * _FOLD_STRIPES, np.float32)
