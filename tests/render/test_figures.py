import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from render.samples import AWKWARD, GOOD, KINDS, TRUTH, sample

import fourfold as ff
from fourfold.metrics.catalogue import find_metric
from fourfold.render.charts.gallery import figures_of
from fourfold.render.charts.levels import LEVELS, counts_with, level_line
from fourfold.render.charts.marks import Chart
from fourfold.render.figures.lettering import as_text, wrapped

PLOTS = ["roc", "pr", "confusion", "thresholds", "calibration", "cost", "gain", "det", "groups"]


@pytest.fixture
def ax():
    return Figure().subplots()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def marked(ax):
    return [tuple(line.get_xydata()[0]) for line in ax.lines if len(line.get_xdata()) == 1]


@pytest.mark.parametrize("name", PLOTS)
@pytest.mark.parametrize("kind", ["chosen", "comparison", "classes"])
def test_each_plot_draws_on_the_axes_given(ax, kind, name):
    figures = pyplot.get_fignums()
    assert getattr(sample(kind), f"plot_{name}")(ax=ax) is ax
    assert ax.has_data()
    assert ax.get_title()
    assert pyplot.get_fignums() == figures


@pytest.mark.parametrize("kind", KINDS)
def test_every_result_has_charts_with_something_on_them(kind):
    result = sample(kind)
    figures = figures_of((result.comparison or result.report) if isinstance(result, ff.Check) else result)
    assert figures
    for chart in (each for each in figures.values() if isinstance(each, Chart)):
        assert all(len(line.corners()[0]) for line in chart.lines)
        assert np.isfinite([dot[:2] for dot in chart.dots]).all()


@pytest.mark.parametrize("name", ["roc", "gain", "cost"])
def test_curves_are_the_librarys(ax, name):
    getattr(sample("scores"), f"plot_{name}")(ax)
    np.testing.assert_allclose(ax.lines[0].get_xydata().T, getattr(ff, f"{name}_curve")(TRUTH, GOOD)[:2], atol=1e-12)


def test_the_area_under_the_drawn_steps_is_the_average_precision_at_the_stated_prevalence(ax):
    report = ff.evaluate(TRUTH, y_score=GOOD, prevalence=0.05)
    (curve,) = (line for line in report.plot_pr(ax).lines if line.get_label().startswith("AP"))
    assert np.trapezoid(curve.get_ydata(), curve.get_xdata()) == pytest.approx(
        report.expected["average_precision"].value
    )
    assert marked(ax) == [pytest.approx([report.expected[name].value for name in ("recall", "precision")])]


def test_the_cheapest_threshold_lies_on_the_cost_curve(ax):
    ((x, y),) = marked(sample("chosen").plot_cost(ax))
    assert x == pytest.approx(0.05 * 5 / (0.05 * 5 + 0.95))
    assert y == pytest.approx(np.interp(x, *ax.lines[0].get_xydata().T))


@pytest.mark.parametrize("metric", ["f1", "fbeta@2", "profit=5*tp-fp"])
def test_a_metric_holds_up_to_each_threshold(ax, metric):
    x, y = sample("scores").plot_thresholds(ax, metrics=metric).lines[0].get_xydata()[::-1].T
    there = ff.evaluate(TRUTH, y_score=GOOD, threshold=0.3, metrics=metric)
    assert np.interp(0.3, x, y) == pytest.approx(there[there.lead].value)


def test_a_comparison_overlays_models_and_marks_crossings(ax):
    crossing = ff.compare([1, 0, 0, 1, 1, 0], y_score={"a": [6, 5, 4, 3, 2, 1], "b": [5, 6, 2, 4, 3, 1]})
    assert legend_of(crossing.plot_roc(ax)) == ["a (AUC 0.556)", "b (AUC 0.667)", "curves cross", "chance"]
    assert marked(ax) == crossing.dominance[0].crossings


def test_label_picks_a_class_for_each_model(ax):
    result = sample("comparison of classes")
    auc = result.reports["b"].classes["fox"]["roc_auc"].value
    assert legend_of(result.plot_roc(ax, label="fox"))[1] == f"b (AUC {auc:.3f})"


@pytest.mark.parametrize("metric", ["pr_mean", "pr_min", "f1"])
def test_level_lines_follow_the_librarys_formulas(metric):
    for level in LEVELS:
        points = zip(*level_line(find_metric(metric), level), strict=True)
        values = [find_metric(metric).raw(*counts_with(precision, recall)) for recall, precision in points]
        np.testing.assert_allclose(values, level)


def test_f_levels_give_each_model_its_three_values():
    always = ff.from_counts(tp=50, fp=950, fn=0, tn=0, metrics="accuracy")
    axes = ff.plot_f_levels({"always": always, "even": (0.525, 0.525)}, ax=Figure().subplots(1, 3))
    values = [[text.get_text() for text in ax.texts[-2:]] for ax in axes]
    assert values == [["0.525", "0.525"], ["0.050", "0.525"], ["0.095", "0.525"]]


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text(ax):
    sample("awkward models").plot_roc(ax)
    assert legend_of(ax)[1].startswith(AWKWARD[1][:20])
    names = ["$\\nonsense{$", "_b"]
    ff.evaluate(names * 2, names * 2, by=sorted(names * 2), pos_label="_b").plot_groups(ax.inset_axes((0, 0, 1, 1)))
    result = ff.compare(names, y_pred=dict.fromkeys(names, names), pos_label="_b")
    result.plot_confusion(ax.inset_axes((0, 0, 1, 1)), model=names[0])
    result.plot_differences(ax.inset_axes((0, 0, 1, 1)))
    ax.figure.draw_without_rendering()


def test_long_names_keep_both_ends_and_other_scripts_find_a_font():
    assert wrapped("start " + "middle " * 20 + "end", 12).splitlines() == ["start middle", "middle…", "middle end"]
    assert wrapped("日本語のラベル", 8) == "日本語の\nラベル"
    if not any("CJK" in font.name for font in matplotlib.font_manager.fontManager.ttflist):
        pytest.skip("no CJK font is installed")
    assert len(as_text(["日本語"])["fontfamily"]) == len(as_text(["Кошка"])["fontfamily"]) + 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample("counts").plot_roc(), "They need scores"),
        (lambda: sample("no threshold").plot_confusion(), "needs predictions or a threshold"),
        (lambda: sample("no threshold").plot_calibration(), "needs probabilities"),
        (lambda: sample("scores").plot_groups(), "Name a column as by"),
        (lambda: sample("scores").plot_roc(ax="left"), "Give one Matplotlib Axes"),
        (lambda: sample("scores").plot_thresholds(metrics="roc_auc"), "no value at a threshold"),
        (lambda: sample("scores").plot_thresholds(metrics="fbeta"), "fbeta@2"),
        (lambda: sample("prices by row").plot_thresholds(metrics="cost"), "one price for each kind"),
        (lambda: sample("classes").plot_pr(label="cow"), "Give one of 'cat', 'dog', 'fox'"),
        (lambda: sample("comparison of classes").plot_roc(), "one class at a time"),
        (lambda: sample("comparison").plot_differences(model="old"), "Give one of 'new', 'odd'"),
        (lambda: sample("counts").save_plots("unused", format="gif"), "Give one of 'png'"),
        (lambda: sample("counts").save_plots(__file__), "Cannot make the folder"),
        (lambda: ff.plot_f_levels({"a": (2, 0.5)}), "pair of shares"),
        (lambda: ff.plot_f_levels(ax=Figure().subplots()), "must hold 3"),
    ],
)
def test_what_cannot_be_drawn_is_explained(call, message):
    with pytest.raises(ff.InputError, match=message):
        call()


def test_the_command_line_writes_figures_and_changes_no_setting(cli, tmp_path):
    before = dict(matplotlib.rcParams.copy())
    status, *_ = cli("counts", "--tp", 20, "--fp", 50, "--fn", 5, "--tn", 1000, "--plots", tmp_path / "new" / "folder")
    written = {path.name: path.read_bytes()[1:4] for path in (tmp_path / "new" / "folder").iterdir()}
    assert (status, written) == (0, {"confusion.png": b"PNG", "f_levels.png": b"PNG"})
    assert dict(matplotlib.rcParams.copy()) == before


def test_a_figure_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_, stream, **options):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "confusion.svg").write_text("old")
    monkeypatch.setattr(Figure, "savefig", fail)
    with pytest.raises(ff.InputError, match="No space left"):
        sample("counts").save_plots(tmp_path, format="svg")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_missing_matplotlib_is_explained(tmp_path):
    program = "import sys; sys.modules['matplotlib'] = None; from fourfold.cli import main; sys.exit(main())"
    words = ["counts", "--tp=1", "--fp=1", "--fn=1", "--tn=1", "--plots", tmp_path]
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "fourfold: Figures need Matplotlib. Run: pip install matplotlib\n",
    )
