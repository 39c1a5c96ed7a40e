"""What can be told of the page without a browser."""

import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from render.samples import GOOD, TRUTH, WEAK, sample, scored

import fourfold as ff
from fourfold.render.charts.axes import round_axis
from fourfold.render.charts.curves import pr_chart, roc_chart
from fourfold.render.charts.ranges import condition_ranges, metric_ranges
from fourfold.render.page.cases import pictures_of
from fourfold.render.page.content import opening
from fourfold.render.page.explorer import explorer_of
from fourfold.render.page.paths import GRID, line_path


@pytest.mark.parametrize(("rows", "segments"), [(100, 0), (4096, 0), (4096, 100), (200_000, 0)])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_two_class_page_is_at_most_200_kb(rows, segments, weighted):
    truth, scores, weights = scored(rows)
    options = {"sample_weight": weights if weighted else None, "by": np.arange(rows) % segments if segments else None}
    report = ff.evaluate(truth, y_score=scores * 1e-100, cost_fn=3, **options)
    assert len(report.to_html().encode()) <= 200_000


def test_a_thinned_explorer_keeps_the_threshold_in_use_and_the_cheapest():
    truth, scores, weights = scored(4096)
    options = {"y_score": scores, "sample_weight": weights}
    report = ff.evaluate(truth, **options)
    explorer = explorer_of(report)
    tp, fp = (np.array(explorer.data[name]) for name in ("tp", "fp"))
    assert not explorer.every_score
    assert (tp[explorer.data["used"]], fp[explorer.data["used"]]) == pytest.approx(report.counts[:2])
    for price in (0.2, 1, 30):
        least = (fp + price * (tp[-1] - tp)).min() / weights.sum()
        assert least == pytest.approx(ff.evaluate(truth, cost_fn=price, **options)["cost"].value)


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=12))
def test_every_stop_gives_its_counts_when_typed_back(scores):
    truth, scores = np.arange(len(scores)) % 2 == 0, np.array(scores)
    data = explorer_of(ff.evaluate(truth, y_score=scores, metrics="roc_auc", interval="none")).data
    flagged = [scores >= float(text) for text in data["thresholds"]]
    assert [(own[truth].sum(), own[~truth].sum()) for own in flagged] == list(zip(data["tp"], data["fp"], strict=True))


@given(st.lists(st.floats(), max_size=4))
def test_an_axis_has_length_and_a_few_distinct_ticks(values):
    axis = round_axis("", values)
    assert axis.low < axis.high
    assert 2 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 8


@pytest.mark.parametrize(("chart_of", "exact_of"), [(roc_chart, ff.roc_curve), (pr_chart, ff.pr_curve)])
@pytest.mark.parametrize("rows", [2_000, 100_000])
def test_a_drawn_curve_is_within_a_pixel_of_every_threshold(chart_of, exact_of, rows):
    truth, scores, _ = scored(rows)
    chart = chart_of(ff.evaluate(truth, y_score=scores))
    path = line_path(next(line for line in chart.lines if line.kind == "curve"), chart)
    corners = (np.array(re.findall(r"-?\d+", path), float).reshape(-1, 2) @ [1, 1j]).cumsum() * 350 / GRID
    x, y, _ = exact_of(truth, scores)
    exact = 350 * (x + 1j * (1 - y))[np.unique(np.r_[:500, : len(x) : 97]), None]
    chords, offsets = np.diff(corners), exact - corners[:-1]
    along = ((offsets * chords.conj()).real / np.maximum(abs(chords) ** 2, 1e-9)).clip(0, 1)
    assert abs(offsets - along * chords).min(1).max() < 1
    assert len(corners) < 1000


def test_the_picture_counts_ten_thousand_cases_beside_the_constant_answers():
    pictures = pictures_of({"": ff.from_counts(tp=20, fp=50, fn=5, tn=925, cost_fn=4)})
    assert [(each.title, [part.cases for part in each.parts], each.cost) for each in pictures] == [
        ("This model", ["200", "50", "500", "9,250"], "700"),
        ("Flag nobody", ["0", "250", "0", "9,750"], "1,000"),
        ("Flag everybody", ["250", "0", "9,750", "0"], "9,750"),
    ]
    assert pictures[0].parts[0].shape == "M0 0H1V20H0V25H0z"


def test_baselines_beside_restated_metrics_are_those_of_the_stated_prevalence():
    report = ff.evaluate(TRUTH, y_score=GOOD, prevalence=0.05)
    there = ff.evaluate(TRUTH, y_score=GOOD, sample_weight=np.where(TRUTH, 0.05 / TRUTH.sum(), 0.95 / (~TRUTH).sum()))
    rows = [row for row in metric_ranges(report, list(report.expected)).rows if not np.isnan(row.reference)]
    assert len(rows) == 8
    assert [row.reference for row in rows] == pytest.approx([there.baselines[row.name] for row in rows])


def test_an_allowed_drop_is_marked_on_the_worse_side():
    check = ff.check(TRUTH, y_score=WEAK, baseline=GOOD, max_drop={"roc_auc": 0.01, "brier": 0.02})
    assert [row.reference for row in condition_ranges(check, 9).rows] == [-0.01, 0.02]
    assert [row.cells[0][0] for row in condition_ranges(check, 9).rows] == ["-", "+"]


@pytest.mark.parametrize(
    "words",
    [
        ["report", "--score", "b"],
        ["compare", "--score", "a", "b"],
        ["check", "--score", "b", "--min", "recall=0.01"],
    ],
)
def test_commands_write_the_page_and_markdown_with_the_command_but_no_rows(cli, tmp_path, words):
    source = tmp_path / "<i>.csv"
    lines = (f"patient-{row},{int(TRUTH[row])},{WEAK[row]},{GOOD[row]}\n" for row in range(300))
    source.write_text("id,y,a,b\n" + "".join(lines))
    status, _, errors = cli(
        words[0], source, "--truth", "y", *words[1:], "-o", tmp_path / "r.html", "-o", tmp_path / "r.md"
    )
    assert (status, errors) == (0, "")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert f"<code>fourfold {words[0]} " in page
    assert "&lt;i&gt;.csv" in page
    assert [each for each in ("<i>", "patient-") if each in page] == []
    assert "95% interval" in (tmp_path / "r.md").read_text("utf-8")


def test_the_headline_of_a_comparison_covers_every_model():
    assert (
        opening(sample("comparison"))[0]
        == "new is the best of 3 models: roc_auc 0.938. One-sided tests rule out the others."
    )


def test_a_technical_note_goes_with_the_methods():
    above, methods = ff.evaluate([1, 0, 1, 0], y_score=[0, 0.9, 0.8, 0.1]).to_html().split("<footer>")
    assert ("does not beat" in above, "2^-52" in above, "2^-52" in methods) == (True, False, True)


def test_control_characters_are_written_out():
    page = ff.from_counts([[3, 1], [1, 3]], labels=["a\u202eb", "c\x00"], pos_label="c\x00").to_html()
    assert (r"a\u202eb" in page, "\u202e" in page, "\x00" in page) == (True, False, False)


def test_the_same_result_gives_the_same_page():
    assert ff.evaluate(TRUTH, y_score=GOOD).to_html() == sample("scores").to_html()


def test_each_output_loads_only_what_it_needs():
    program = """import sys, fourfold as ff
report = ff.evaluate([0, 1], y_score=[0.2, 0.7])
for show in (report.to_markdown, report.to_html):
    show()
    print([name for name in ("jinja2", "matplotlib", "narwhals") if name in sys.modules])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["[]", "['jinja2']"]


@pytest.mark.parametrize(
    ("weights", "said"), [(None, False), ([1] * 4, False), ([2.5] * 4, True), ([1, 2, 3, 4], True)]
)
def test_sums_of_weights_are_not_called_rows(weights, said):
    report = ff.evaluate([0, 0, 1, 1], [0, 1, 1, 1], sample_weight=weights)
    assert ("by weight" in str(report)) == said
    assert ("The weight of these 4 rows" in report._repr_html_()) == said
