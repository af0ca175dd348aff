"""The canary templates' queries, on Prometheus's own engine."""

import json
import re

import pytest
import yaml

from tests.support.programs import program, succeed
from tests.support.stack import CONFIG

# By model: what each replica exports as decided and passed, and the answer.
CASES = {
    "absent": ([], 0),
    "undecided": ([(0, 0)], 0),
    "passed": ([(1, 1), (1, 1)], 1),
    "failed": ([(1, 0), (1, 0)], -1),
    "one-replica-behind": ([(1, 1), (0, 0)], 0),
    "one-replica-ahead": ([(1, 1), (1, 0)], -1),
}


@pytest.mark.parametrize("name", ["argo", "flagger"])
def test_the_query_always_gives_one_number(name, tmp_path):
    spec = yaml.safe_load((CONFIG / f"rollouts/{name}.yaml").read_text())["spec"]
    query = spec.get("query") or spec["metrics"][0]["provider"]["prometheus"]["query"]
    series = [
        {"series": f'skewd_canary_{what}{{model="{model}",instance="{i}"}}', "values": str(value)}
        for model, (replicas, _) in CASES.items()
        for i, values in enumerate(replicas)
        for what, value in zip(("decided", "passed"), values, strict=True)
    ]
    answers = [
        {
            "expr": re.sub(r"\{\{ ?(args|variables)\.model ?\}\}", model, query),
            "exp_samples": [{"value": answer}],
        }
        for model, (_, answer) in CASES.items()
    ]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": answers}
    (path := tmp_path / "test.yml").write_text(json.dumps({"tests": [test]}))
    assert "SUCCESS" in succeed(program("prometheus", "promtool"), "test", "rules", path)
