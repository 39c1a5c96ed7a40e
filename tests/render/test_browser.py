"""The page in headless Chromium."""

import shutil

import numpy as np
import pytest
from render.samples import AWKWARD, EXPLORED, GOOD, KINDS, TRUTH, sample

import fourfold as ff
from fourfold.words import amount

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
READINGS = """(section) => Object.fromEntries(
    [...section.querySelectorAll("[data-count], [data-metric], [data-threshold]")]
    .map((cell) => [cell.dataset.count ?? cell.dataset.metric ?? "threshold", cell.textContent]))"""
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
    names = [name for name in shown if name not in ("threshold", "tp", "fp", "fn", "tn")]
    report = ff.evaluate(truth, threshold=threshold, metrics=names, **options)
    for name in names:
        assert float(shown[name]) == pytest.approx((report.expected or report.metrics)[name].value, abs=5.01e-4), name
    counts = report.counts._asdict()
    if "prevalence" in options:
        cases = {cell: own * report.rows / 10_000 for cell, own in report.decision.outcomes._asdict().items()}
        assert {cell: float(shown[cell]) for cell in counts} == pytest.approx(cases, rel=1e-3)
    else:
        assert {cell: shown[cell] for cell in counts} == {cell: amount(own) for cell, own in counts.items()}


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
    assert page.inner_text("[data-flags]").split()[1:] == ["--cost-fn=20", "--prevalence=0.02"]

    ring = page.locator('[data-cursor="recall precision"]')
    x, y = (float(ring.get_attribute(side).rstrip("%")) / 100 for side in ("cx", "cy"))
    assert (x, 1 - y) == pytest.approx((float(shown["recall"]), float(shown["precision"])), abs=5.01e-4)
    on_it = "(path, [x, y]) => path.isPointInStroke(new DOMPoint(2000 * x, 2000 * y))"
    assert curve.evaluate(on_it, [x, y])
    assert not page.get_by_text(f"AP {sample('scores')['average_precision'].value:.3f}").is_visible()

    page.click("[name=reset]")
    assert (readings(page), curve.get_attribute("d")) == (first, drawn)


def test_impossible_settings_are_ignored(visit):
    page = visit(sample("scores").to_html())
    first = readings(page)
    for name, text in [("price", "-1"), ("price", ""), ("prevalence", "0"), ("prevalence", "100")]:
        page.fill(f"[name={name}]", text)
    assert readings(page) == first


def test_keys_and_dragging_move_the_threshold(visit):
    page = visit(sample("scores").to_html())
    page.locator("[name=threshold]").press("ArrowRight")
    stepped = readings(page)
    assert int(stepped["tp"]) + int(stepped["fp"]) == np.count_nonzero(GOOD >= 0.5) - 1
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
    assert page.locator(".chart:visible, .histograms:visible, .matrix:visible").count() == 8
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
