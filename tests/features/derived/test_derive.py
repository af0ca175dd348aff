"""What each raw value becomes, however it was written."""

import json
import math

import msgspec
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.features.derived.derive import parts_of
from monitor.features.derived.lists import MOST_ITEMS
from monitor.features.derived.model import NEW
from monitor.features.derived.text import MOST_CHARACTERS, SCRIPTS, read_texts
from tests.support.corpus import corpus, fitted, vectors_in

ROWS = corpus()[5000:5200]
VECTOR = vectors_in(ROWS)[0].tolist()


def column(name):
    return next(own for own in fitted().schema.derived if own.name == name)


def parts(name, values):
    own = column(name)
    return dict(zip((*own.NUMERIC, *own.CATEGORICAL), parts_of(own, values).T, strict=True))


def form(name, value):
    """And what the column's other parts count it as."""
    found = {part: own[0] for part, own in parts(name, [value]).items()}
    index, other = found["form"], found[column(name).NUMERIC[0]]
    counted = "missing" if math.isnan(other) else "invalid" if math.isinf(other) else "a value"
    return column(name).FORMS[int(index)] if math.isfinite(index) else None, counted


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("embedding", VECTOR, ("sound", "a value")),
        ("embedding", [VECTOR], ("sound", "a value")),
        ("embedding", None, (None, "missing")),
        ("embedding", msgspec.Raw(b"null"), (None, "missing")),
        ("embedding", [0] * len(VECTOR), ("all zeros", "missing")),
        ("embedding", VECTOR[1:], ("wrong length", "invalid")),
        ("embedding", [], ("wrong length", "invalid")),
        ("embedding", [math.nan, *VECTOR[1:]], ("not finite", "invalid")),
        ("embedding", json.dumps([math.nan, *VECTOR[1:]]), ("not finite", "invalid")),
        ("embedding", [None, *VECTOR[1:]], ("not finite", "invalid")),
        ("embedding", ["0.1", *VECTOR[1:]], ("not finite", "invalid")),
        ("embedding", [1e300, *VECTOR[1:]], ("not finite", "invalid")),
        ("embedding", {"values": VECTOR}, (None, "invalid")),
        ("embedding", "a vector", (None, "invalid")),
        pytest.param("embedding", str([0.5] * 500_000), (None, "invalid"), id="huge"),
        ("text", "where is my card", ("sound", "a value")),
        ("text", "???", ("sound", "a value")),
        ("text", " \n", (None, "missing")),
        ("text", 7, (None, "invalid")),
        pytest.param("text", "a" * (MOST_CHARACTERS + 1), ("too long", "invalid"), id="long"),
        ("items", [1, "a", None, [2]], ("sound", "a value")),
        ("items", "['a', 'b']", ("sound", "a value")),
        ("items", [], ("empty", "missing")),
        ("items", 7, (None, "invalid")),
        ("items", "a, b", (None, "invalid")),
        ("items", [1] * (MOST_ITEMS + 1), ("too long", "invalid")),
    ],
)
def test_forms(name, value, expected):
    assert form(name, value) == expected


@pytest.mark.parametrize(
    "written",
    [
        lambda v: v.tolist(),
        lambda v: pa.array(v.tolist(), pa.large_list(pa.float64())),
        lambda v: pa.array(v.tolist(), pa.list_(pa.float32(), v.shape[1])),
        lambda v: pa.FixedShapeTensorArray.from_numpy_ndarray(v),
        lambda v: [msgspec.Raw(json.dumps(row).encode()) for row in v.tolist()],
        lambda v: [str(row) for row in v],
        lambda v: ["{" + ",".join(map(str, row)) + "}" for row in v],
        lambda v: v.astype(np.float64).round(5).tolist(),
        lambda v: list(v.astype(np.float16)),
    ],
)
def test_a_vector_means_the_same_however_it_is_written(written):
    expected = parts_of(column("embedding"), ROWS["embedding"])
    found = parts_of(column("embedding"), written(vectors_in(ROWS)))
    assert np.isclose(found, expected, atol=0.002, rtol=0).all(axis=1).mean() >= 0.98


def test_scaling_a_vector_changes_only_its_norm():
    before, after = (parts("embedding", list(vectors_in(ROWS) * times)) for times in (1, 8))
    assert {*before["norm"]} == {1} and {*after["norm"]} == {8}
    assert after["novelty"] == pytest.approx(before["novelty"], abs=0.002)


def test_an_id_is_the_same_however_it_is_written():
    lists = ROWS["items"].to_pylist()
    expected = parts_of(column("items"), lists)
    for spell in float, str:
        spelled = [list(map(spell, own)) for own in lists]
        assert np.array_equal(parts_of(column("items"), spelled), expected)
    for printed in str, lambda own: str(np.array(own, str)), lambda own: f"{{{str(own)[1:-1]}}}":
        assert np.array_equal(parts_of(column("items"), list(map(printed, lists))), expected)
    assert {*parts("items", [["new", "newer"]])["item"]} == {NEW}


HONEST = {
    "Où est passé mon café\xa0? «\xa0Désolé\xa0», l\u2019été… à\xa0»": "Latin",
    "Grüße aus Köln, „groß“ und süß\u2026": "Latin",
    "NÃO quero São Paulo": "Latin",
    "Где моя карта": "Cyrillic",
    "我的卡在哪里 2024": "Han",
    "カードはどこですか": "Kana",
    "내 카드는 어디에 있나요": "Hangul",
    "บัตรของฉันอยู่ที่ไหน": "Thai",
    "أين بطاقتي": "Arabic",
    "मेरा कार्ड कहाँ है": "Devanagari",
    "don\u2019t stop 🙂": "Latin",
    "12 34 €": "no letters",
}


@pytest.mark.parametrize(("text", "script"), HONEST.items())
def test_scripts_and_their_mojibake(text, script):
    assert SCRIPTS[read_texts([text]).scripts[0]] == script
    assert form("text", text)[0] == "sound"
    for encoding in "latin-1", "cp1252", "ascii":
        assert form("text", text.encode().decode(encoding, "replace"))[0] == "garbled"


def test_words_ignore_case_endings_order_and_which_digits():
    words = read_texts(["Transfer 20 dollars!", "dollar, 45 TRANSFERS", "transfer euros"]).words
    first, second, third = (set(words[[i]].indices) for i in range(3))
    assert first == second and len(first) == 3 and len(first & third) == 1


def test_a_script_without_spaces_has_words():
    words = read_texts(["我想查询余额", "请帮我查询余额", "今天天气很好"]).words
    assert (words @ words.T).toarray()[0].tolist() == [6, 4, 0]


_ANYTHING = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.just(VECTOR),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=1),
    max_leaves=4,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(_ANYTHING | _ANYTHING.map(json.dumps), max_size=4))
def test_any_value_has_parts_that_its_neighbours_do_not_change(values):
    for own in fitted().schema.derived:
        alone = [parts_of(own, [value])[0] for value in values]
        together = parts_of(own, values)
        assert np.allclose(together, np.reshape(alone, together.shape), atol=0.002, equal_nan=True)
