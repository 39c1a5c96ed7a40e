"""Redraw docs/images. Needs Matplotlib, Playwright and chromium on PATH.

python docs/make_images.py
"""

import io
import os
import shutil
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

import fourfold as ff

IMAGES = Path(__file__).resolve().parent / "images"
CANCER = {"y_true": "diagnosis", "data": "examples/breast_cancer.csv", "pos_label": "malignant"}


def save_small(png: bytes, name: str) -> None:
    """A palette of 256 colours takes a third of the space."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(IMAGES / f"{name}.png", optimize=True)


def save_figure(figure: Figure, name: str) -> None:
    figure.savefig(stream := io.BytesIO(), dpi=110, bbox_inches="tight")
    save_small(stream.getvalue(), name)


def save_row(name: str, *plots) -> None:
    figure = Figure((4.4 * len(plots), 4.4), layout="constrained")
    for plot, ax in zip(plots, figure.subplots(1, len(plots), squeeze=False)[0], strict=True):
        plot(ax)
    save_figure(figure, name)


def draw_figures() -> None:
    pets = ff.from_counts([[30, 10], [20, 40]], labels=["cat", "dog"], pos_label="cat")
    save_figure(pets.plot_confusion().figure, "confusion")
    models = {"A: always positive": (0.05, 1), "B: even": (0.525, 0.525), "C": (0.2, 1), "D": (0.2, 0.3)}
    save_figure(ff.plot_f_levels(models)[0].figure, "f_levels")

    random = np.random.default_rng(0)
    truth, noise = random.random(4000) < 0.05, random.normal(size=4000)
    skills = ff.compare(truth, y_score={"random": noise, "fair": noise + truth, "good": noise + 2.2 * truth})
    skills.dominance.clear()  # where the curves touch in their corners, crosses would only distract
    save_row("ranking", skills.plot_roc, skills.plot_pr)

    cancer = ff.compare(y_score=["logistic", "naive_bayes"], **CANCER)
    save_row("decisions", cancer.reports["logistic"].plot_thresholds, cancer.plot_cost, cancer.plot_calibration)


def photograph_pages() -> None:
    report = ff.evaluate(y_score="forest", cost_fn=10, prevalence=0.08, **CANCER)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1120, "height": 900}, device_scale_factor=1.5)

        def photograph(name: str, first: str, last: str, margin: int = 24) -> None:
            top, bottom = (page.locator(each).first.bounding_box() for each in (first, last))
            height = bottom["y"] + bottom["height"] - top["y"] + 24 + margin
            clip = {"x": 0, "y": top["y"] - 24, "width": 1120, "height": height}
            save_small(page.screenshot(full_page=True, clip=clip), name)

        page.set_content(report.to_html())
        photograph("page", "header", ".ranges tbody tr:nth-child(3)", margin=2)
        page.set_content(ff.evaluate(y_score="forest", **CANCER).to_html())
        photograph("explorer", ".explorer", ".chart:nth-child(2)", margin=16)


if __name__ == "__main__":
    # The page names its file, so that is read by its path within the repository.
    os.chdir(IMAGES.parents[1])
    draw_figures()
    photograph_pages()
