"""How much each feature matters to the model: read from a file, or learned from the rows."""

import csv
import io
import math
from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import yaml

from monitor.arrays import Codes, pack
from monitor.baseline.model import Importance
from monitor.errors import InputError
from monitor.features.schema import Categorical, Schema
from monitor.features.values import number_of
from monitor.tables.table import listed

if TYPE_CHECKING:
    from monitor.baseline.surrogate import Surrogate

MOST_BYTES = 1 << 20
LEAST_SKILL = 0.05  # the share of its target's variation that the surrogate must explain


def read_importance(source: Mapping[str, float] | str | PathLike[str]) -> dict[str, float]:
    """Signs are dropped, so that a linear model's coefficients will do."""
    where = f"--importance {source}" if isinstance(source, str | PathLike) else "importance"
    try:
        if isinstance(source, str | PathLike):
            pairs = _pairs(Path(source))
        else:
            pairs = [(str(name), str(value)) for name, value in source.items()]
        if twice := [name for name, n in Counter(name for name, _ in pairs).items() if n > 1]:
            raise InputError(f"it names {twice[0]!r} twice")
        given = {name: abs(number_of(value)) for name, value in pairs}
        if wrong := [name for name, number in given.items() if not math.isfinite(number)]:
            raise InputError(f"the importance of {wrong[0]!r} is no number")
    except OSError as error:
        raise InputError(f"cannot read {where}: {error.strerror}") from None
    except (InputError, UnicodeDecodeError, yaml.YAMLError, csv.Error, RecursionError) as error:
        raise InputError(f"{where}: {error}") from None
    return given


def _pairs(path: Path) -> list[tuple[str, object]]:
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"it is over {MOST_BYTES >> 20} MB: is it the right file?")
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    if path.suffix.lower() in (".csv", ".tsv"):
        return _csv_pairs(text)
    # Every scalar stays text, so that a feature may be named `no`. JSON is YAML, but for its tabs.
    node = yaml.compose(text.replace("\t", " "), yaml.BaseLoader)
    if not isinstance(node, yaml.MappingNode):
        raise InputError('map each feature\'s name to a number, like {"age": 0.4, "income": 0.6}')
    return [(str(key.value), value.value) for key, value in node.value]


def _csv_pairs(text: str) -> list[tuple[str, object]]:
    """With or without a header, pandas' index, or columns of remarks."""
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    lines = csv.reader(io.StringIO(text, None), delimiter=delimiter)
    rows = [[cell.strip() for cell in row] for row in lines if "".join(row).strip()]
    last = rows[-1] if rows else []
    numbers = [i for i, cell in enumerate(last) if math.isfinite(number_of(cell))]
    names = [i for i, cell in enumerate(last) if cell and i not in numbers]
    if len(numbers) > 1 and not rows[0][0]:
        numbers = numbers[1:]
    if len(numbers) != 1 or not names or len({*map(len, rows)}) > 1:
        raise InputError("write two columns: each feature's name, and one number")
    pairs: list[tuple[str, object]] = [(row[names[0]], row[numbers[0]]) for row in rows]
    header = not (pairs[0][0] and math.isfinite(number_of(pairs[0][1])))
    return pairs[header:]


def given_importance(given: dict[str, float], schema: Schema, notes: list[str]) -> Importance:
    inputs = [name for name in dict.fromkeys(schema.columns) if name != schema.prediction]
    shares = {name: given[name] for name in inputs if name in given}
    if not (largest := max(shares.values(), default=0)):
        raise InputError(
            f"--importance gives no feature a number above 0. The features are {listed(inputs)}"
        )
    if strangers := [name for name in given if name not in schema.columns]:
        notes.append(f"--importance names {listed(strangers)}, which are no features here.")
    if unnamed := [name for name in inputs if name not in given]:
        notes.append(f"--importance lacks {listed(unnamed)}: any break in those is critical.")
    return Importance(_shares({name: share / largest for name, share in shares.items()}, schema))


def learned_importance(
    surrogate: "Surrogate", schema: Schema, notes: list[str]
) -> Importance | None:
    """A feature's importance is how far the predictions move when it is shuffled."""
    if surrogate.skill < LEAST_SKILL:
        source = "prediction" if schema.task else "label"
        notes.append(f"The features hardly explain the {source}, so their importance is unknown.")
        return None
    effects, cells, codes = surrogate.effects(), surrogate.cells, surrogate.codes
    moves = dict.fromkeys(schema.columns, 0.0)
    for i, own in effects.items():
        shares = np.bincount(cells[:, i], minlength=own.shape[1]) / len(cells)
        moves[schema.columns[i]] += float(shares @ own[0] @ shares)
    if not any(moves.values()):
        return None
    coarse = {
        schema.columns[i]
        for i, feature in enumerate(schema.features)
        if schema.is_part[i] or (isinstance(feature, Categorical) and _pooled(feature, codes[:, i]))
    }
    packed = {schema.names[i]: pack(own.astype(np.float32)) for i, own in effects.items()}
    return Importance(
        _shares(moves, schema), packed, dict.fromkeys(sorted(coarse), surrogate.unexplained)
    )


def _pooled(feature: Categorical, codes: Codes) -> bool:
    """Whether most rows share their code with other categories, as a customer's id would."""
    categories = np.bincount(list(feature.codes.values()), minlength=256)
    return bool(np.mean((categories[codes] != 1) & (codes > 1)) > 0.5)


def _shares(amounts: dict[str, float], schema: Schema) -> dict[str, float]:
    total = sum(amounts.values())
    amounts = amounts | ({schema.prediction: 0.0} if schema.prediction else {})
    return {name: amount / total for name, amount in amounts.items()}
