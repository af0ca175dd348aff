"""The kinds of panel that the dashboard is made of."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import bargauge, prometheus, statetimeline, table, timeseries
from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders.dashboard import FieldColor, ThresholdsConfig
from grafana_foundation_sdk.models import common, dashboard
from grafana_foundation_sdk.models.dashboard import DataTransformerConfig, DynamicConfigValue
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")


def _panel(kind, title, description, width, queries):
    for query, letter in zip(queries, ascii_uppercase, strict=False):
        query.ref_id(letter).datasource(SOURCE)
    panel = kind.Panel().title(title).description(description)
    return panel.datasource(SOURCE).span(width).height(9).targets(queries)


def _query(expr):
    return prometheus.Dataquery().expr(expr)


def _steps(base, *steps):
    """A colour to start with, and then (from, colour) pairs."""
    thresholds = [dashboard.Threshold(value, color) for value, color in ((None, base), *steps)]
    return ThresholdsConfig().mode(dashboard.ThresholdsMode.ABSOLUTE).steps(thresholds)


def _by_thresholds():
    return FieldColor().mode(dashboard.FieldColorModeId.THRESHOLDS)


def _legend(show):
    legend = options.VizLegendOptions().show_legend(show).placement(common.LegendPlacement.BOTTOM)
    return legend.display_mode(common.LegendDisplayMode.LIST)


def _properties(**values):
    return [DynamicConfigValue(name.replace("__", "."), value) for name, value in values.items()]


def chart(title, description, width, unit, lines):
    """`lines` is legend to query. One named `threshold` is dashed."""
    queries = [_query(expr).range().legend_format(legend) for legend, expr in lines.items()]
    tooltip = options.VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI)
    panel = (
        _panel(timeseries, title, description, width, queries)
        .unit(unit)
        .axis_soft_min(0)
        .line_width(2)
        .show_points(common.VisibilityMode.NEVER)
        .legend(_legend(True))
        .tooltip(tooltip.sort(common.SortOrder.DESCENDING))
    )
    if "threshold" in lines:
        dashed = _properties(
            custom__lineStyle={"fill": "dash", "dash": [8, 8]},
            color={"mode": "fixed", "fixedColor": "red"},
        )
        panel.override_by_name("threshold", dashed)
    return panel


def bars(title, description, width, label, expr):
    """Of shares, named by a label."""
    return (
        _panel(bargauge, title, description, width, [_query(expr).instant()])
        .unit("percentunit")
        .min(0)
        .max(1)
        .display_name(f"${{__field.labels.{label}}}")
        .color_scheme(_by_thresholds())
        .thresholds(_steps("blue"))
        .orientation(common.VizOrientation.HORIZONTAL)
        .display_mode(common.BarGaugeDisplayMode.BASIC)
        .reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]).values(False))
    )


def _timeline(title, description, width, lines, thresholds):
    queries = [_query(expr).range().legend_format(legend) for legend, expr in lines.items()]
    return (
        _panel(statetimeline, title, description, width, queries)
        .color_scheme(_by_thresholds())
        .thresholds(thresholds)
        .show_value(common.VisibilityMode.NEVER)
        .merge_values(True)
        .line_width(0)
        .fill_opacity(90)
    )


def heat_map(title, description, width, legend, expr):
    """Of PSI divided by its threshold."""
    steps = _steps("#80808020", (0.25, "super-light-blue"), (0.5, "blue"), (1, "red"))
    return _timeline(title, description, width, {legend: expr}, steps).legend(_legend(True))


def levels(title, description, width, legend, expr):
    """Of 0 for ok, 1 for skewed and 2 for broken, named so that colour is not the only sign."""
    steps = _steps("green", (1, "yellow"), (2, "red"))
    colors = {"ok": "green", "skewed": "yellow", "broken": "red"}
    names = {
        str(level): dashboard.ValueMappingResult(text=text, color=color)
        for level, (text, color) in enumerate(colors.items())
    }
    return (
        _timeline(title, description, width, {legend: expr}, steps)
        .color_scheme(FieldColor().mode(dashboard.FieldColorModeId.FIXED))
        .mappings([dashboard.ValueMap(options=names)])
        .show_value(common.VisibilityMode.AUTO)
        .legend(_legend(True))
    )


def sentences(title, description, width, expr):
    """A table of the series' labels alone."""
    order = ("model", "verdict", "feature", "segment", "finding")
    tidy = {
        "excludeByName": {"Time": True, "Value": True},
        "indexByName": {name: place for place, name in enumerate(order)},
    }
    query = _query(expr).instant().format(PromQueryFormat.TABLE)
    return (
        _panel(table, title, description, width, [query])
        .with_transformation(DataTransformerConfig("organize", options=tidy))
        .height(6)
    )


def lamps(title, description, width, lines, good=1):
    """Of series that are 0 or 1."""
    colors = ("red", "green") if good else ("green", "red")
    steps = _steps(colors[0], (1, colors[1]))
    return _timeline(title, description, width, lines, steps).legend(_legend(False))


def grid(title, description, width, columns):
    """`columns` is heading to (unit, query). The first is sorted on, and is red from 1."""
    queries = [_query(expr).instant().format(PromQueryFormat.TABLE) for _, expr in columns.values()]
    names = {
        f"Value #{letter}": name for name, letter in zip(columns, ascii_uppercase, strict=False)
    }
    tidy = {"excludeByName": {"Time": True}, "renameByName": names}
    first = next(iter(columns))
    panel = (
        _panel(table, title, description, width, queries)
        .with_transformation(DataTransformerConfig("merge", options={}))
        .with_transformation(DataTransformerConfig("organize", options=tidy))
        .sort_by([options.TableSortByFieldState().display_name(first).desc(True)])
        .color_scheme(_by_thresholds())
        .thresholds(_steps("green", (1, "red")))
        .no_value("-")
    )
    for name, (unit, _) in columns.items():
        colored = {"custom__cellOptions": {"type": "color-text"}} if name == first else {}
        panel.override_by_name(name, _properties(unit=unit, **colored))
    return panel


def linked(panel, column, url):
    link = {"title": "Show", "url": url}
    return panel.override_by_name(column, _properties(links=[link]))
