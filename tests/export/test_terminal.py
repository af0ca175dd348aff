from monitor.drift.report import SegmentScore
from monitor.export.terminal import feature_table, print_bin_tables, print_timeline, stdout
from tests.support.reports import (
    APRIL_MS,
    AWKWARD,
    HOUR_MS,
    adversary,
    broken,
    feature,
    quality,
    shifted,
    window,
)


def lines(capsys):
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_timeline(capsys):
    results = [
        window(feature()),
        window(hour=1),
        window(feature(), shifted(), hour=2, classifier=adversary(0.83)),
        window(broken(threshold=0.125), hour=3, quality=quality()),
    ]
    print_timeline(results)
    assert lines(capsys) == [
        "Against baseline 9f2c41d0",
        "",
        "end (UTC) window events status PSI / limit AUC / limit finding",
        "2013-04-01 01:00:00 1h 100 ok 0.000 / 0.2 -",
        "2013-04-01 02:00:00 1h 12 too few events",
        "2013-04-01 03:00:00 1h 100 skewed 0.647 / 0.2 0.83 / 0.6"
        " income: values run higher than in training (and 1 more)",
        "2013-04-01 04:00:00 1h 100 broken 0.647 / 0.125 -"
        " income: about 100 times larger since 00:05 [auc 0.9, baseline 0.9]",
        "",
        "2 of 3 windows skewed, 1 of them broken;"
        " 1 more had too few events (a longer --window holds more).",
        "1 income, broken",
        "1 income",
        "1 (classifier)",
    ]


def test_a_psi_over_its_limit_that_is_no_skew_says_why(capsys):
    noisy = feature(counts=(70, 10, 10, 10, 0, 0), skewed=False, reason="noise can explain it")
    print_timeline([window(noisy)])
    assert lines(capsys)[3].endswith("/ 0.2 - age: noise can explain it")


def test_the_totals_name_what_was_skewed_in_a_segment(capsys):
    segments = (SegmentScore("EU", 100, (shifted(),)),)
    print_timeline([window(feature(), segments=segments)])
    assert lines(capsys)[-2:] == ["1 of 1 windows skewed.", "1 income in EU"]


def test_windows_without_times_are_numbered(capsys):
    print_timeline([window(feature(), start_ms=None, end_ms=None)] * 2)
    assert [line.split()[0] for line in lines(capsys)[3:5]] == ["1", "2"]


def test_a_month_is_shown_bin_by_bin(capsys):
    start_ms = APRIL_MS - 2 * HOUR_MS  # midnight in Berlin
    april = window(shifted(), name="month", start_ms=start_ms, end_ms=start_ms + 720 * HOUR_MS)
    print_bin_tables([april])
    shown = lines(capsys)
    assert shown[0].startswith("2013-04 ")
    assert shown[0].endswith("100 events, skewed. Baseline 9f2c41d0.")
    assert "income: PSI 0.6474 (significant), threshold 0.2, skewed" in shown
    assert "0 to 1 25.00% 5.00% 5 0.3219" in shown
    assert "total 100.00% 100.00% 100 0.6474" in shown


def test_users_text_is_neither_markup_nor_terminal_codes(capsys):
    results = [window(shifted(AWKWARD, bins=(AWKWARD,) * 6))]
    print_timeline(results)
    print_bin_tables(results)
    stdout().print(feature_table(results[0].features))
    shown = capsys.readouterr().out
    assert "\x1b" not in shown
    assert shown.count("</script>") == shown.count(r"[red]%s {{x}} \ \x1b[2J\n") > 9
