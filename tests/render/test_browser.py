"""The page in headless Chromium."""

import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from render.samples import AWKWARD, EXPLORED, GOOD, KINDS, TRUTH, WEAK, WEIGHTS, sample, scored

import fourfold as ff
from fourfold.cli.commands import main
from fourfold.words import amount

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
READINGS = """(section) => ({
    threshold: section.querySelector("[name=typed-threshold]").value,
    ...Object.fromEntries([...section.querySelectorAll("[data-count], [data-exact], [data-metric]")].map(
        ({dataset, textContent}) => [dataset.count ?? dataset.metric ?? `rows ${dataset.exact}`, textContent])),
})"""
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
AT_STOPS = f"""(section) => {{
    const slider = section.querySelector("[name=threshold]");
    return [0, 0.13, 0.5, 0.87, 1].map((share) => {{
        slider.value = Math.round(share * slider.max);
        slider.dispatchEvent(new Event("input", {{bubbles: true}}));
        return ({READINGS})(section);
    }});
}}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    return page, faults


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a document, and fails the test if that logs anything or asks for anything."""
    page, faults = tab

    def open_(html, width=1200):
        (tmp_path / "page.html").write_text(html, "utf-8")
        page.set_viewport_size({"width": width, "height": 900})
        page.goto((tmp_path / "page.html").as_uri())
        return page

    faults.clear()
    yield open_
    assert faults == []


def readings(page):
    return page.locator(".explorer").first.evaluate(READINGS)


def assert_agrees(shown, truth, **options):
    """The threshold is typed back as it is shown."""
    threshold = int(shown["threshold"]) if shown["threshold"].isdigit() else float(shown["threshold"])
    cells = ("tp", "fp", "fn", "tn")
    names = [name for name in shown if not name.endswith(("threshold", *cells))]
    report = ff.evaluate(truth, threshold=threshold, metrics=names, **options)
    for name in names:
        assert float(shown[name]) == pytest.approx(report.on_new_rows(name), abs=5.01e-4), name
    assert [shown[f"rows {cell}"] for cell in cells[:3]] == list(map(amount, report.counts[:3]))
    tp, fp, fn, tn = cases = [float(shown[cell].replace(",", "")) for cell in cells]
    exact = report.decision.outcomes
    assert [tp, fp, tp + fn] == pytest.approx([exact.tp, exact.fp, exact.tp + exact.fn], abs=0.51)
    assert tp + fp + fn + tn == pytest.approx(10_000, abs=0.01 if min(cases) >= 1 else 1)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_page_is_quiet_and_fits_a_phone(visit, kind):
    page = visit(sample(kind).to_html(), width=340)
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert page.locator(".fourfold.live").count() == 1
    assert "NaN" not in page.inner_html("main > div")


@pytest.mark.parametrize("kind", EXPLORED)
def test_the_explorer_gives_the_librarys_numbers(visit, kind):
    truth, options = EXPLORED[kind]
    page = visit(sample(kind).to_html())
    for shown in [readings(page), *page.locator(".explorer").evaluate(AT_STOPS)]:
        assert_agrees(shown, truth, **options)


def test_price_and_prevalence_move_numbers_and_curves_together(visit):
    page = visit(sample("scores").to_html())
    curve = page.locator('.curve[data-live="recall precision before"]')
    first, drawn = readings(page), curve.get_attribute("d")
    page.fill("[name=price]", "20")
    page.fill("[name=prevalence]", "2")
    page.click("[name=cheapest]")
    shown, options = readings(page), {"y_score": GOOD, "cost_fn": 20, "prevalence": 0.02}
    assert_agrees(shown, TRUTH, **options)
    assert float(shown["recall"]) == pytest.approx(ff.evaluate(TRUTH, **options)["recall"].value, abs=5e-4)
    assert page.inner_text("[data-flags]").split()[1:] == ["cost_fn=20,", "prevalence=0.02"]

    ring = page.locator('[data-cursor="recall precision"]')
    x, y = (float(ring.get_attribute(side).rstrip("%")) / 100 for side in ("cx", "cy"))
    assert (x, 1 - y) == pytest.approx((float(shown["recall"]), float(shown["precision"])), abs=5.01e-4)
    on_it = "(path, [x, y]) => path.isPointInStroke(new DOMPoint(2000 * x, 2000 * y))"
    assert curve.evaluate(on_it, [x, y])
    assert not page.get_by_text(f"AP {sample('scores')['average_precision'].value:.3f}").is_visible()

    page.click("[name=reset]")
    assert (readings(page), curve.get_attribute("d")) == (first, drawn)


@pytest.mark.parametrize(
    ("name", "texts"), [("prevalence", ["0", "100", "150"]), ("price", ["-1"]), ("typed-threshold", ["0.2x"])]
)
def test_an_impossible_setting_is_refused_aloud_and_changes_nothing(visit, name, texts):
    page = visit(sample("scores").to_html())
    first, box = readings(page), page.locator(f"[name={name}]")
    for text in texts:
        box.clear()
        box.press_sequentially(text)
        assert readings(page) | {"threshold": first["threshold"]} == first
        assert "The figures are still for" in page.inner_text(".remark")
        assert box.get_attribute("aria-invalid") == "true"


def test_prices_by_row_start_at_their_means(visit):
    page = visit(ff.evaluate(TRUTH, y_score=GOOD, cost_fp=15, cost_fn=90 * WEIGHTS).to_html())
    price = float(page.input_value("[name=price]"))
    assert price == pytest.approx(90 * WEIGHTS[TRUTH].mean(), rel=1e-5)
    assert_agrees(readings(page), TRUTH, y_score=GOOD, cost_fp=15, cost_fn=price)


def test_going_back_leaves_the_boxes_and_the_figures_agreed(visit, tmp_path):
    page = visit(sample("scores").to_html())
    page.fill("[name=price]", "20")
    page.fill("[name=prevalence]", "2")
    (tmp_path / "other.html").write_text("<!doctype html><link rel=icon href=data:,>")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.evaluate("new Promise(requestAnimationFrame)")  # browsers restore the boxes after loading
    price, prevalence = (float(page.input_value(f"[name={name}]")) for name in ("price", "prevalence"))
    options = {"y_score": GOOD, "cost_fn": price, "prevalence": prevalence / 100}
    cost = ff.evaluate(TRUTH, threshold=0.5, **options).expected["cost"]
    assert float(readings(page)["cost"]) == pytest.approx(cost, abs=1e-3)
    page.click("[name=cheapest]")
    assert readings(page)["rows tp"] == str(ff.evaluate(TRUTH, **options).counts.tp)


def test_on_a_phone_only_a_sideways_swipe_moves_the_threshold(browser):
    page = browser.new_page(**PHONE)
    page.set_content(sample("scores").to_html())
    touch, first = page.context.new_cdp_session(page), readings(page)

    def swipe(across, down):
        page.locator(".histograms .plot").scroll_into_view_if_needed()
        box = page.locator(".histograms .plot").bounding_box()
        for kind, step in [("touchStart", 0), *(("touchMove", each) for each in (0.03, 0.1, 0.5, 1))]:
            point = {"x": box["x"] + 60 + step * across, "y": box["y"] + 120 + step * down}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return readings(page)

    assert swipe(40, 2) != first
    page.evaluate("document.querySelector('[name=reset]').click()")
    assert swipe(8, -100) == first
    page.locator(".controls").scroll_into_view_if_needed()
    assert page.locator(".controls").bounding_box()["height"] < 360
    assert page.inner_text(".controls [data-brief=recall]") == first["recall"]
    page.close()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
@pytest.mark.parametrize(("classes", "each"), [(10, 30), (30, 1200)])
def test_on_paper_no_column_or_heading_is_lost_and_text_is_legible(visit, classes, each):
    names = np.array([f"automobile{index:02}" for index in range(classes)])
    truth = np.arange(classes * each) % classes
    # Every class is once taken for the last, whose column is the first to fall off the paper.
    said = np.where(np.arange(len(truth)) < classes, classes - 1, truth)
    report = ff.evaluate(names[truth], names[said], by=np.arange(len(truth)) % 70, metrics="recall", interval="none")
    pdf = visit(report.to_html()).pdf(format="A4", margin=dict.fromkeys(("top", "right", "bottom", "left"), "1cm"))
    words = subprocess.run(["pdftotext", "-bbox", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    assert words.count(f">{each - 1:,}<") == classes - 1
    sheets = [sheet for sheet in words.split("<page ") if ">by=" in sheet]
    assert len(sheets) > 1
    assert all(">segment<" in sheet for sheet in sheets)
    heights = [float(high) - float(low) for low, high in re.findall(r'yMin="(\S+)" \S+ yMax="(\S+)"', words)]
    assert min(heights) >= 9


def test_a_typed_threshold_is_counted_exactly_or_the_nearest_is_named(visit):
    page = visit(sample("scores").to_html())
    for text in ("0.3141", "0.87", "-2", "7"):
        page.fill("[name=typed-threshold]", text)
        assert_agrees(readings(page), TRUTH, y_score=GOOD)
        assert page.inner_text(".remark") == ""
    page = visit(sample("thinned").to_html())
    page.fill("[name=typed-threshold]", "0.314159")
    nearest = re.search(r"for (\S+), the nearest", page.inner_text(".remark"))[1]
    assert float(nearest) == pytest.approx(0.314159, abs=0.005)
    assert_agrees(readings(page) | {"threshold": nearest}, EXPLORED["thinned"][0], **EXPLORED["thinned"][1])


def test_cheapest_is_the_librarys_choice_among_thinned_scores(visit):
    truth, scores, _ = scored(20_000)
    page = visit(sample("thinned").to_html())
    for price in (0.3, 1, 7):
        page.fill("[name=price]", str(price))
        page.click("[name=cheapest]")
        chosen = ff.evaluate(truth, y_score=scores, cost_fn=price, metrics="cost", interval="none")
        assert float(readings(page)["threshold"]) == chosen.shown_threshold


@pytest.mark.parametrize(
    "words",
    [
        "report --cost-fn 5 rows.csv --truth y --score new --cost-fp=2 -o page.html",
        "report rows.csv --truth y --subject-to 'recall>=0.5' 'fpr<=0.9' --score new --cautious --output=page.html",
        "compare rows.csv --truth y --score old new --maximize f1 -opage.html",
    ],
)
def test_the_explorers_command_runs_and_gives_its_counts(visit, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    np.savetxt("rows.csv", np.c_[TRUTH, WEAK, GOOD], "%.17g", ",", header="y,old,new", comments="")
    assert main(shlex.split(words)) == 0
    page = visit((tmp_path / "page.html").read_text("utf-8"))
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    explorer = page.locator(".explorer").last
    for name, text in {"price": "3", "prevalence": "10", "typed-threshold": "0.4"}.items():
        explorer.locator(f"[name={name}]").fill(text)
    assert main([*shlex.split(explorer.locator("[data-command]").inner_text())[1:], "-o", "again.json"]) == 0
    again = ff.load("again.json")
    report = again.reports["new"] if "compare" in words else again
    assert (report.threshold, report.decision.cost_fn) == (0.4, 3)
    assert explorer.evaluate(READINGS)["fp"] == f"{report.decision.outcomes.fp:,.0f}"


def test_keys_and_dragging_move_the_threshold(visit):
    page = visit(sample("scores").to_html())
    page.locator("[name=threshold]").press("ArrowRight")
    stepped = readings(page)
    assert int(stepped["rows tp"]) + int(stepped["rows fp"]) == np.count_nonzero(GOOD >= 0.5) - 1
    for name in ("price", "prevalence"):
        before = float(page.input_value(f"[name={name}]"))
        page.locator(f"[name={name}-slider]").press("ArrowRight")
        assert float(page.input_value(f"[name={name}]")) > before

    page.click("[name=reset]")
    plot = page.locator(".histograms .plot")
    plot.click(position={"x": plot.bounding_box()["width"] / 4, "y": 20})
    shown = readings(page)
    assert float(shown["threshold"]) == pytest.approx(0.25, abs=0.01)
    flagged = page.locator('[data-bar^="recall"]').evaluate_all(
        "(bars) => bars.map((bar) => bar.getAttribute('height') * bar.dataset.bar.split(' ')[2])"
    )
    assert sum(flagged) == pytest.approx(float(shown["recall"]), abs=1e-3)


def test_the_class_table_sorts_by_keyboard(visit):
    report = sample("classes")
    table = visit(report.to_html()).get_by_role("table", name="Classes")
    ascending = sorted(report.classes, key=lambda label: report.classes[label]["precision"].value)
    for order in (ascending, ascending[::-1]):
        table.get_by_role("button", name="precision").press("Enter")
        assert table.locator("tbody th").all_inner_texts() == order


@pytest.mark.parametrize("kind", ["awkward classes", "awkward models"])
def test_users_text_stays_text(visit, kind):
    page = visit(sample(kind).to_html())
    assert set(AWKWARD) <= set(page.locator("bdi").all_text_contents())
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_themes_follow_the_reader_and_paper_is_white(visit):
    page, backgrounds = visit(sample("counts").to_html()), []
    for scheme, media in [("dark", "screen"), ("dark", "print"), ("light", "screen")]:
        page.emulate_media(color_scheme=scheme, media=media)
        backgrounds.append(page.locator(".fourfold").evaluate("(root) => getComputedStyle(root).backgroundColor"))
    assert backgrounds == ["rgb(20, 24, 29)", "rgb(255, 255, 255)", "rgb(255, 255, 255)"]


def test_without_javascript_only_the_controls_are_missing(browser):
    page = browser.new_page(java_script_enabled=False)
    page.set_content(sample("scores").to_html())
    assert page.locator(".chart:visible, .histograms:visible, .matrix:visible").count() == 9
    assert page.locator("input:visible, button:visible, .cursor:visible").count() == 0
    page.close()


def test_reports_in_one_notebook_leave_it_and_each_other_alone(visit):
    cell = sample("scores")._repr_html_()
    page = visit(f"<!doctype html><meta charset=utf-8><style>td b {{display: none}}</style><h1>Mine</h1>{cell}{cell}")
    for fold in page.get_by_text("Curves and details").all():
        fold.click()
    page.locator("[name=threshold]").last.press("Home")
    assert page.locator('[data-metric="recall"]').all_inner_texts() == [
        f"{sample('scores')['recall'].value:.3f}",
        "1.000",
    ]
    assert page.locator('[data-count="tp"]').first.is_visible()
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    assert page.locator("[id]").count() == 0
