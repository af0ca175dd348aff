"""Prints the dashboard: python config/grafana/dashboard.py > config/grafana/dashboards/skewd.json

Replicas export the same scores, so queries take the largest; what each counts for itself is added.
"""

from grafana_foundation_sdk.builders.dashboard import (
    Dashboard,
    DatasourceVariable,
    QueryVariable,
    Row,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    VariableRefresh,
    VariableSort,
)
from panels import SOURCE, bars, chart, grid, heat_map, lamps, levels, linked, sentences


def where(selector, matcher):
    return f"{selector[:-1]},{matcher}}}"


# Grafana escapes quotes in a variable only in some versions, so names go in raw strings.
JOB = '{job="$job"}'
MODEL = '{job="$job",model=`${model:raw}`}'
WINDOW = where(MODEL, 'window="$window"')
FEATURE = where(WINDOW, "feature=`${feature:raw}`")
RATE = "[$__rate_interval]"


def most(metric, selector=WINDOW, by="feature"):
    return f"max by ({by}) ({metric}{selector})" if by else f"max({metric}{selector})"


def worst(count, expr):
    """The same few series over the whole range: a plain topk would pick anew at each step."""
    return f"({expr}) and topk({count}, max_over_time(({expr})[$__range:] @ end()))"


EXCESS = f"{most('skewd_psi')} / {most('skewd_psi_threshold')}"
SKEWED = most("skewd_feature_skewed")
BROKEN = most("skewd_feature_broken")
LEVEL = f"{SKEWED} + {BROKEN}"  # 1 is skewed and 2 broken
LEADING = f"topk(20, clamp_max({EXCESS}, 999) + 1000 * ({LEVEL}))"
SEGMENT_EXCESS = (
    f"max by (segment) (skewd_segment_psi{WINDOW} / skewd_segment_psi_threshold{WINDOW})"
)
PAGE = "/d/skewd?${datasource:queryparam}&${job:queryparam}&${__url_time_range}"
CELL = "${__value.raw:percentencode}"


def all_models():
    def how_many(metric):
        return f"sum by (model) ({most(metric, JOB, 'model, feature')})"

    def any_of(*names):
        return f'max by (model) ({{__name__=~"{"|".join(names)}",job="$job"}})'

    by = "model"
    columns = {
        "broken features": ("none", how_many("skewd_feature_broken")),
        "skewed features": ("none", how_many("skewd_feature_skewed")),
        "degraded": ("bool_yes_no", most("skewd_quality_degraded", JOB, by)),
        "blind": ("bool_yes_no", most("skewd_model_blind", JOB, by)),
        "events": ("cps", f"sum by (model) (rate(skewd_events_total{JOB}{RATE}))"),
        "silent for": ("s", f"time() - {most('skewd_last_event_timestamp_seconds', JOB, by)}"),
    }
    parts = "skewd_feature", "skewd_segment_feature", "skewd_adversarial"
    skewed, broken = (any_of(*(f"{p}_{flag}" for p in parts)) for flag in ("skewed", "broken"))
    models = grid("Models", "Over all windows. Click a model to see it below.", 14, columns)
    said = f"min by (model, verdict, feature, segment, finding) (skewd_finding_rank{JOB})"
    return [
        linked(models, "model", f"{PAGE}&var-model={CELL}"),
        levels(
            "Verdicts over time",
            "The worst of a model's features, segments and classifier. Blank with no scores.",
            10,
            "{{model}}",
            f"{skewed} + {broken}",
        ),
        sentences("Findings", "What is wrong now, in words.", 24, f"sort({said})"),
    ]


def features():
    columns = {
        "broken": ("bool_yes_no", BROKEN),
        "skewed": ("bool_yes_no", SKEWED),
        "impact": ("short", most("skewd_feature_impact")),
        "PSI": ("short", most("skewd_psi")),
        "threshold": ("short", most("skewd_psi_threshold")),
        "missing": ("percentunit", most("skewd_feature_missing_ratio")),
    }
    leading = {name: (unit, f"{expr} and {LEADING}") for name, (unit, expr) in columns.items()}
    ranking = grid("Worst features", "The 20 worst. Click one to chart it.", 12, leading)
    link = f"{PAGE}&${{model:queryparam}}&${{window:queryparam}}&var-feature={CELL}"
    return [
        linked(ranking, "feature", link),
        chart(
            "PSI of $feature",
            "Skewed means over the threshold, and by more than sampling noise explains.",
            12,
            "short",
            {
                "PSI": most("skewd_psi", FEATURE, by=None),
                "threshold": most("skewd_psi_threshold", FEATURE, by=None),
            },
        ),
        levels(
            "Breaks and skew",
            "The 20 features that came worst.",
            12,
            "{{feature}}",
            worst(20, LEVEL),
        ).height(12),
        heat_map(
            "PSI over time",
            "PSI divided by its threshold, for the 20 features that came highest.",
            12,
            "{{feature}}",
            worst(20, EXCESS),
        ).height(12),
    ]


def quality():
    measure = where(WINDOW, 'metric="$metric"')
    outcomes = f"max by (result) (rate(skewd_outcomes_total{MODEL}{RATE}))"
    return [
        chart(
            "Mean prediction",
            "Empty unless the baseline was built with --prediction.",
            8,
            "short",
            {"mean": most("skewd_prediction_mean", by=None)},
        ),
        chart(
            "Positive rate",
            "Of a binary model's predictions.",
            8,
            "percentunit",
            {"positive": most("skewd_prediction_positive_ratio", by=None)},
        ),
        bars(
            "Feature importance",
            "Each feature's share in the model's predictions.",
            8,
            "feature",
            f"sort_desc(topk(8, {most('skewd_feature_importance', MODEL)}))",
        ),
        chart(
            "Quality: $metric",
            "Measured needs outcomes. Estimated does not, and is withheld during a break.",
            8,
            "short",
            {"{{source}}": most("skewd_quality", measure, "source")},
        ).axis_soft_min(None),
        lamps(
            "Degraded",
            "Red while quality is below the baseline's ordinary range by more than noise.",
            8,
            {"{{window}}": most("skewd_quality_degraded", MODEL, "window")},
            good=0,
        ),
        chart("Outcomes", "By what became of them.", 8, "cps", {"{{result}}": outcomes}),
    ]


def canaries():
    passed, decided = (f"skewd_canary_{name}{JOB}" for name in ("passed", "decided"))
    columns = {
        "failed": ("bool_yes_no", f"max by (model) ({decided} - {passed})"),
        "passed": ("bool_yes_no", f"min by (model) ({passed})"),
        "events": ("short", most("skewd_canary_events", JOB, "model")),
    }
    return [grid("Canaries", "The models that have `against`.", 24, columns).height(5)]


def classifier():
    return [
        chart(
            "AUC",
            "How well whole live rows can be told from training rows. 0.5 is not at all.",
            14,
            "short",
            {
                "AUC": most("skewd_adversarial_auc", MODEL, by=None),
                "threshold": most("skewd_adversarial_threshold", MODEL, by=None),
            },
        )
        .axis_soft_min(0.45)
        .max(1),
        bars(
            "Importances",
            "What the classifier goes by. It means little while the AUC is under its threshold.",
            10,
            "feature",
            f"sort_desc(topk(8, {most('skewd_adversarial_importance', MODEL)}))",
        ),
    ]


def data_quality():
    kinds = {
        "Missing": ("skewd_feature_missing_ratio", "Null, absent or NaN."),
        "Invalid": ("skewd_feature_invalid_ratio", "Infinite, or of the wrong type."),
        "Unseen categories": ("skewd_feature_unseen_ratio", "Never seen in training."),
        "Out of range": ("skewd_feature_out_of_range_ratio", "Beyond the training range."),
    }
    return [
        chart(
            title, f"{what} The 5 highest.", 6, "percentunit", {"{{feature}}": worst(5, most(name))}
        )
        for title, (name, what) in kinds.items()
    ]


def segments():
    flagged = most("skewd_segment_feature_skewed", by="segment, feature")
    broken = most("skewd_segment_feature_broken", by="segment, feature")
    columns = {
        "broken features": ("none", f"sum by (segment) ({broken} or 0 * {flagged})"),
        "skewed features": ("none", f"sum by (segment) ({flagged})"),
        "top PSI": ("short", most("skewd_segment_psi", by="segment")),
        "events": ("short", most("skewd_segment_events", by="segment")),
    }
    return [
        grid("Segments", "Empty unless the baseline was built with --segment-by.", 10, columns),
        heat_map(
            "Segments over time",
            "Each segment's highest PSI divided by its threshold.",
            14,
            "{{segment}}",
            SEGMENT_EXCESS,
        ),
    ]


def health():
    traffic = {
        "counted": f"sum(rate(skewd_events_total{MODEL}{RATE}))",
        "rejected": f"sum(rate(skewd_events_rejected_total{MODEL}{RATE}))",
    }
    is_scored = where(MODEL, 'state="scored"')
    scored = f"min by (window) (skewd_window_state{is_scored})"
    lag = f"sum by (topic) ({most('skewd_consumer_lag_messages', JOB, 'topic, partition')})"
    checks = {
        "scraped": f"min(up{JOB})",
        "not blind": f"1 - max(skewd_model_blind{JOB})",
        "loop": f"min(skewd_healthy{JOB})",
        "Kafka": f"min(skewd_broker_up{JOB})",
        "store": f"min(skewd_store_up{JOB})",
        "reload": f"min(skewd_config_last_reload_successful{JOB})",
    }
    cpu = {"{{instance}}": f"rate(process_cpu_seconds_total{JOB}{RATE})"}
    memory = {"{{instance}}": f"process_resident_memory_bytes{JOB}"}
    return [
        chart("Events of $model", "Added up over replicas.", 8, "cps", traffic),
        lamps(
            "Windows of $model",
            "Red while filling, stalled or short of events.",
            8,
            {"{{window}}": scored},
        ),
        chart("Lag", "Messages left to read.", 8, "short", {"{{topic}}": lag}),
        lamps("Checks", "Red while any replica fails the check.", 8, checks),
        chart("CPU", "Of one core, which is all that a replica can use.", 8, "percentunit", cpu),
        chart("Memory", "Resident, by replica.", 8, "bytes", memory),
    ]


def variable(name, query):
    picker = QueryVariable(name).label(name.capitalize()).datasource(SOURCE).query(query)
    return picker.refresh(VariableRefresh.ON_TIME_RANGE_CHANGED).sort(VariableSort.NATURAL_ASC)


def build():
    board = (
        Dashboard("skewd")
        .uid("skewd")
        .description("Skew between live features and the training data.")
        .tags(["skewd"])
        .time("now-3h", "now")
        .refresh("30s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(variable("job", "label_values(skewd_build_info, job)"))
        .with_variable(variable("model", f"label_values(skewd_model_info{JOB}, model)"))
        .with_variable(variable("window", f"label_values(skewd_window_events{MODEL}, window)"))
        .with_variable(variable("feature", f"label_values(skewd_psi{WINDOW}, feature)"))
        .with_variable(variable("metric", f"label_values(skewd_quality{MODEL}, metric)"))
    )
    rows = {
        "All models": all_models(),
        "Features of $model over $window": features(),
        "Prediction and quality of $model over $window": quality(),
        "Canaries": canaries(),
        "Classifier of $model": classifier(),
        "Data quality of $model over $window": data_quality(),
        "Segments of $model over $window": segments(),
        "Health": health(),
    }
    for title, panels in rows.items():
        board.with_row(Row(title))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for number, panel in enumerate(built.panels, 1):
        panel.id_val = number
    return built


if __name__ == "__main__":
    print(JSONEncoder(sort_keys=True, indent=2).encode(build()))
