"""A text's parts: its length, its new words, how far it is from training, form, script and topic.

A batch of texts is read as one array of characters. A *word* is the first few letters of a run of
them, which stands in for a stem. In a script without spaces, one starts at every character.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import scipy  # which loads each of its parts on first use
from numpy.typing import NDArray

from monitor.arrays import Bools, Floats, Ints
from monitor.features.derived.model import FOLDS, FULL_SCALE, Text
from monitor.features.keys import mix

MOST_CHARACTERS = 100_000
READ_CHARACTERS = 1000  # of a longer text, the rest adds only to its length
BUCKETS = 1 << 16
SOUND, GARBLED, TOO_LONG = range(3)
NEW_WORD = 255  # the weight of a word that training lacked
WORD_SCALE = 240  # with FULL_SCALE, a cosine of 1 just fits 16 bits

# By script: how Unicode's names of its letters begin, a word's letters, and whether it has spaces.
_SCRIPTS = {
    "no letters": ((), 5, True),
    "Latin": (("LATIN",), 5, True),
    "Cyrillic": (("CYRILLIC",), 5, True),
    "Greek": (("GREEK",), 5, True),
    "Arabic": (("ARABIC",), 5, True),
    "Hebrew": (("HEBREW",), 5, True),
    "Devanagari": (("DEVANAGARI",), 5, True),
    "Hangul": (("HANGUL",), 2, True),
    "Han": (("CJK",), 2, False),
    "Kana": (("HIRAGANA", "KATAKANA"), 2, False),
    "Thai": (("THAI",), 4, False),
    "Lao, Khmer, Burmese or Tibetan": (("LAO", "KHMER", "MYANMAR", "TIBETAN"), 4, False),
    "another script": (("",), 5, True),
}
SCRIPTS = tuple(_SCRIPTS)
_SPANS = np.array([span for _, span, _ in _SCRIPTS.values()], np.uint8)
_FIRST_UNSPACED, _LAST_UNSPACED = np.flatnonzero([not own[2] for own in _SCRIPTS.values()])[[0, -1]]
_LAST_CHARACTER = 0x20000  # a Han one, like nearly all after it
_REPLACEMENT = 0xFFFD
# UTF-8 that was read as Latin-1 or Windows-1252 has one of these after each leading byte.
_CONTINUATIONS = [
    *range(0x80, 0xC0),
    *map(ord, bytes(range(0x80, 0xA0)).decode("cp1252", "ignore")),
]
_AFTER_LETTERS = [
    *map(ord, "\xa0«»\u2018\u2019“”…\u2013—šžŠŽ®™")
]  # which also follow an honest é or ß


@dataclass(frozen=True, eq=False)
class Texts:
    forms: Floats  # NaN where a value is missing, and infinite where it is no text
    lengths: Floats
    scripts: Ints
    words: "scipy.sparse.csr_array"  # texts by buckets: 1 where a text has such a word
    folds: Ints


def parts_of(column: Text, values: Sequence[object]) -> Floats:
    texts = read_texts(values)
    forms = texts.forms
    parts = np.empty((len(forms), 6))
    parts[:] = np.where(forms >= TOO_LONG, np.inf, np.nan)[:, None]
    parts[:, 3] = forms
    readable = forms < TOO_LONG
    parts[readable, 0], parts[readable, 4] = texts.lengths[readable], texts.scripts[readable]
    weights, dimensions, prototypes = column.arrays
    for fold in range(FOLDS):
        own = np.flatnonzero(readable & (texts.folds == fold))
        words = texts.words[own]
        is_new = weights[fold] == NEW_WORD
        parts[own, 1] = words @ is_new.astype(np.float32) / np.diff(words.indptr).clip(1)
        cosines = weigh(words, weights[fold], dimensions[fold], len(prototypes[fold]))
        parts[own, 2], parts[own, 5] = column.topics.nearest(
            fold, cosines @ prototypes[fold], WORD_SCALE * FULL_SCALE
        )
    return parts


def weigh(
    words: "scipy.sparse.csr_array", weights: NDArray[Any], dimensions: NDArray[Any], size: int
) -> "scipy.sparse.csr_array":
    """TF-IDF vectors with a norm of WORD_SCALE. Words with no dimension share the first."""
    own = weights[words.indices].astype(np.float32)
    rows = np.repeat(np.arange(words.shape[0]), np.diff(words.indptr))
    norms = np.sqrt(np.bincount(rows, own**2))
    scaled = np.rint(own * WORD_SCALE / norms[rows]).astype(np.int16)
    columns = dimensions[words.indices].astype(np.int32)
    return scipy.sparse.csr_array((scaled, columns, words.indptr), (words.shape[0], size))


def is_prose(texts: Sequence[str]) -> Bools:
    """Whether each has three words or more, and not only as the pieces of a code or a path."""
    read = read_texts(texts)
    unspaced = (read.scripts >= _FIRST_UNSPACED) & (read.scripts <= _LAST_UNSPACED)
    spaced = np.array([len(text.split(maxsplit=2)) > 2 for text in texts])
    return np.asarray((spaced & (read.scripts > 0)) | (unspaced & (np.diff(read.words.indptr) > 4)))


def read_texts(values: Sequence[object]) -> Texts:
    forms, lengths, heads = np.zeros(len(values)), [], []
    for row, value in enumerate(values):
        if not isinstance(value, str):
            forms[row], value = np.nan if value is None else np.inf, ""
        elif len(value) > MOST_CHARACTERS:
            forms[row], value = TOO_LONG, ""
        elif not value or value.isspace():
            forms[row] = np.nan  # CSV and Protobuf cannot tell an empty text from none
        lengths.append(len(value))
        heads.append(value[:READ_CHARACTERS])
    joined = " ".join([*heads, " " * int(_SPANS.max())]).encode("utf-32-le", "surrogatepass")
    characters = np.frombuffer(joined, "<u4")
    sizes = np.minimum(np.array(lengths, np.int64), READ_CHARACTERS) + 1
    row_of = np.repeat(np.arange(len(values), dtype=np.int32), sizes)
    forms[row_of[_garbled(characters)]] = GARBLED

    starts, scripts, buckets = _words(characters)
    rows = row_of[starts].astype(np.int64)
    votes = np.bincount(rows * len(SCRIPTS) + scripts, minlength=len(values) * len(SCRIPTS))
    votes = votes.reshape(len(values), len(SCRIPTS))
    votes[:, 0] = 0  # numbers decide nothing
    pairs = np.sort(rows * BUCKETS + buckets)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    bounds = pairs.searchsorted(np.arange(len(values) + 1) * BUCKETS).astype(np.int32)
    words = scipy.sparse.csr_array(
        (np.ones(len(pairs), np.float32), (pairs & (BUCKETS - 1)).astype(np.int32), bounds),
        (len(values), BUCKETS),
    )
    folds = mix(np.bincount(rows, buckets, len(values)).astype(np.uint64)) % FOLDS
    return Texts(forms, np.array(lengths, float), votes.argmax(1), words, folds.astype(np.int64))


def _words(characters: NDArray[np.uint32]) -> tuple[Ints, NDArray[np.uint8], Ints]:
    """Where each starts, its script and its bucket."""
    folded, script_of = _alphabet()
    letters = folded.take(characters, mode="clip")
    scripts = script_of.take(characters, mode="clip")
    unspaced = (scripts >= _FIRST_UNSPACED) & (scripts <= _LAST_UNSPACED)
    begins = letters > 0
    begins[1:] &= ~begins[:-1] | unspaced[1:] | unspaced[:-1]
    starts = np.flatnonzero(begins)
    spans = _SPANS[scripts[starts]]
    hashes, going = np.zeros(len(starts), np.uint32), np.ones(len(starts), bool)
    for step in range(int(_SPANS.max())):
        letter = letters[step:].take(starts)
        going &= (letter > 0) & (spans > step)
        hashes = (hashes ^ (hashes >> 15) ^ (letter * going)) * np.uint32(0x9E3779B1)
    return starts, scripts[starts], (hashes >> 16).astype(np.int64)


def _garbled(characters: NDArray[np.uint32]) -> Ints:
    """The places of replacement characters, and of UTF-8 that was read a byte at a time."""
    places = np.flatnonzero(characters >= 0xC2)
    first, second, third = (characters[places + step] for step in range(3))
    continued = np.isin(second, _CONTINUATIONS)
    pair = (first <= 0xC3) | ((first < 0xE0) & ~np.isin(second, _AFTER_LETTERS))
    triple = (first >= 0xE0) & (first <= 0xF4) & np.isin(third, _CONTINUATIONS)
    triple &= (first == 0xE2) | ~np.isin(second, _AFTER_LETTERS)
    return np.asarray(places[(first == _REPLACEMENT) | (continued & (pair | triple))])


@cache
def _alphabet() -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    """By character: its lower case, or 0 where it is no part of a word, and its script."""
    folded = np.zeros(_LAST_CHARACTER + 1, np.uint32)
    scripts = np.zeros(len(folded), np.uint8)
    beginnings = [names for names, _, _ in _SCRIPTS.values()]
    for point in range(len(folded)):
        category = unicodedata.category(character := chr(point))
        if category[0] in "LM":
            name = unicodedata.name(character, "").removeprefix("HALFWIDTH ")
            folded[point] = ord(character.lower()[0])
            scripts[point] = next(i for i, own in enumerate(beginnings) if name.startswith(own))
        elif category in ("Nd", "So"):  # all digits are alike, and an emoji is a word
            folded[point] = ord("0") if category == "Nd" else point
    return folded, scripts
