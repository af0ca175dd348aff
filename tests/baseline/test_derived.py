"""Embeddings, texts and lists on their way into a baseline."""

import json
import zlib

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor import Baseline, InputError
from monitor.features.derived.derive import parts_of
from monitor.features.derived.vectors import MOST_DIMENSIONS, to_units
from tests.support.command import skewd
from tests.support.corpus import KINDS, corpus, fitted, vector_column, vectors_in

SMALL = corpus()[:400]
OPTIONS = "--embedding embedding --text text --list items"


def write(table, path):
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    else:
        lists = {name: table[name].to_pylist() for name in ("embedding", "items")}
        table.to_pandas().assign(**lists).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv"])
def test_every_file_format_gives_the_same_baseline(tmp_path, suffix):
    path, output = write(SMALL[::-1], tmp_path / f"train.{suffix}"), tmp_path / "m.skewd"
    done = skewd(f"baseline {path} {OPTIONS} -o {output}")
    assert done.code == 0, done
    assert "1 embedding" in done.out and "#" not in done.out
    baseline = Baseline.load(output)
    assert baseline.checksum == Baseline.fit(SMALL, **KINDS).checksum
    assert max(score.psi for score in baseline.score(path).features) < 1e-9


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv"])
def test_a_column_that_is_left_out_names_its_option(tmp_path, suffix):
    random = np.random.default_rng(0)
    chinese = ["".join(map(chr, random.integers(0x4E00, 0x5000, 12))) for _ in range(300)]
    table = SMALL.append_column("han", pa.array(chinese + chinese[:100]))
    assert Baseline.fit(write(table, tmp_path / f"train.{suffix}")).left_out == {
        "text": "free text; --text text watches it",
        "embedding": "a vector; --embedding embedding watches it",
        "items": "a list; --list items watches it",
        "han": "free text; --text han watches it",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"embedding": "items"}, "give it as --list"),
        ({"embedding": "text"}, "'text' is no embedding"),
        ({"embedding": "huge"}, "at most 8,192"),
        ({"text": "embedding"}, "holds no words"),
        ({"list": "text"}, "holds no lists"),
        ({"text": "nothing"}, "no value in 'nothing'"),
        ({"text": "txet"}, "Check --text"),
        ({"text": "text", "list": "text"}, "in both --list and --text"),
        ({"text": "text", "exclude": "text"}, "in both --text and --exclude"),
        ({"text": "text", "segment_by": "text"}, "in both --text and --segment-by"),
        ({"include": "embedding"}, "give it as --embedding"),
    ],
)
def test_a_column_of_another_kind_is_refused(options, message):
    table = SMALL[:60].append_column("huge", vector_column(np.ones((60, MOST_DIMENSIONS + 1))))
    with pytest.raises(InputError, match=message):
        Baseline.fit(table.append_column("nothing", pa.nulls(60, pa.string())), **options)


@pytest.mark.parametrize("rows", [1, 12, 70])
def test_a_few_rows_are_enough(rows):
    baseline = Baseline.fit(SMALL[:rows], **KINDS)
    assert len(baseline.score(SMALL).features) == 4


def test_training_is_no_nearer_to_itself_than_fresh_rows_are():
    for column in fitted().schema.derived[:2]:
        place = column.NUMERIC.index("novelty")
        novelty = parts_of(column, corpus()[column.name])[:, place]
        assert novelty[:3000].mean() == pytest.approx(novelty[3000:].mean(), abs=0.01)


def test_no_word_or_item_is_stored():
    texts = [f"{text} hunter2 zxqvbn" for text in SMALL["text"].to_pylist()]
    table = pa.table({"text": texts, "tags": [text.split() for text in texts]})
    stored = msgspec.to_builtins(
        Baseline.fit(table, text="text", list="tags").schema, builtin_types=[bytes]
    )
    content = repr(stored).encode() + b"".join(map(zlib.decompress, _bytes_in(stored)))
    words = {word for text in texts[:20] for word in text.split()}
    assert not [word for word in words if word.encode() in content]


def _bytes_in(value):
    if isinstance(value, dict | list | tuple):
        inner = value.values() if isinstance(value, dict) else value
        return [found for own in inner for found in _bytes_in(own)]
    return [value] if isinstance(value, bytes) else []


def test_no_vector_is_stored_even_one_that_is_common_or_far_from_the_rest():
    vectors = np.random.default_rng(0).normal(size=(600, 32)).astype(np.float32)
    table = pa.table({"v": vector_column(np.vstack([vectors, vectors[[0] * 300]]))})
    mean, prototypes, _ = Baseline.fit(table, embedding="v").schema.derived[0].arrays
    centred = to_units(to_units(vectors_in(table, "v"))[0] - mean)[0]
    assert (centred @ prototypes / 127).max() < 0.95
