"""Rewrite the table at the end of metrics.md from the catalogue."""

from pathlib import Path

from fourfold.render.catalogue import catalogue_markdown

page = Path(__file__).with_name("metrics.md")
page.write_text(page.read_text("utf-8").partition("| Metric | Formula")[0] + catalogue_markdown() + "\n", "utf-8")
