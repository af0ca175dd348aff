"""A peer fed from Kafka as cheaply as we know how. Run as a process in that peer's environment.

Each has librdkafka, a columnar JSON reader, and the tumbling window at which it is cheapest.
It filters on the model, and reads neither the time nor the id.
"""

import io
import sys
from collections.abc import Callable

import msgspec

from benchmarks.speed.floor import Job, measure
from benchmarks.speed.formats import MODELS, PREDICTION, Shape, envelope_fields

Handle = Callable[[list[bytes]], None]


def scouter(training: str, shape: Shape) -> Handle:
    import polars as pl
    from scouter import Drifter, PsiDriftConfig

    features = pl.Struct(dict(shape.fields(pl.Float64, pl.String)))
    schema = dict(envelope_fields(pl.String, features, pl.Float64, pl.String)[1:-1])
    filled = pl.col(shape.categorical).fill_null("null")  # it takes no null category
    drifter = Drifter()
    config = PsiDriftConfig(categorical_features=shape.categorical)
    reference = pl.read_parquet(training, columns=_names(shape)).with_columns(filled)
    profile = drifter.create_drift_profile(reference, config)

    def handle(values: list[bytes]) -> None:
        frame = pl.read_ndjson(b"\n".join(values), schema=schema)
        frame = frame.filter(model=MODELS[0]).drop("model").unnest("features").with_columns(filled)
        assert len(frame) == len(values)
        assert len(drifter.compute_drift(frame, profile).features) == len(_names(shape))

    return handle


def nannyml(training: str, shape: Shape) -> Handle:
    from nannyml import UnivariateDriftCalculator

    calculator = UnivariateDriftCalculator(
        _names(shape),
        continuous_methods=["jensen_shannon"],
        categorical_methods=["jensen_shannon"],
        chunk_number=1,
    )
    return _calculating(calculator.fit(_reference(training, shape)), shape)


def nannyml_classifier(training: str, shape: Shape) -> Handle:
    from nannyml import DomainClassifierCalculator

    calculator = DomainClassifierCalculator(_names(shape), chunk_number=1)
    return _calculating(calculator.fit(_reference(training, shape)[:20_000]), shape)


def evidently(training: str, shape: Shape) -> Handle:
    from evidently import DataDefinition, Dataset, Report
    from evidently.metrics import DriftedColumnsCount

    columns = DataDefinition(
        numerical_columns=[*shape.numeric, PREDICTION], categorical_columns=shape.categorical
    )
    reference = Dataset.from_pandas(_reference(training, shape), columns)

    def handle(values: list[bytes]) -> None:
        current = Dataset.from_pandas(_frame(values, shape), columns)
        assert Report([DriftedColumnsCount(method="psi")]).run(current, reference).metric_results

    return handle


def _names(shape: Shape) -> list[str]:
    return [*shape.numeric, *shape.categorical, PREDICTION]


def _calculating(calculator, shape: Shape) -> Handle:
    def handle(values: list[bytes]) -> None:
        assert len(calculator.calculate(_frame(values, shape)).to_df())

    return handle


def _reference(training: str, shape: Shape):
    import pandas as pd

    frame = pd.read_parquet(training, columns=_names(shape))
    return frame.astype(dict.fromkeys(shape.categorical, "category"))


def _frame(values: list[bytes], shape: Shape):
    import pyarrow as pa
    from pyarrow import compute, json

    features = pa.struct(shape.fields(pa.float64(), pa.string()))
    schema = pa.schema(envelope_fields(pa.string(), features, pa.float64(), pa.string())[1:-1])
    parse = json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    table = json.read_json(io.BytesIO(b"\n".join(values)), json.ReadOptions(False), parse)
    table = table.filter(compute.field("model") == MODELS[0]).drop_columns("model").flatten()
    table = table.rename_columns(_names(shape))
    assert len(table) == len(values)
    return table.to_pandas(strings_to_categorical=True, use_threads=False)


if __name__ == "__main__":
    job = msgspec.json.decode(sys.argv[1], type=Job)
    name, training, window = sys.argv[2:]
    measure(job, globals()[name](training, job.shape), int(window))
