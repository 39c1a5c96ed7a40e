"""Rewrite the table at the end of metrics.md from the catalogue."""

from pathlib import Path

from fourfold.metrics.catalogue import CATALOGUE

PAGE = Path(__file__).with_name("metrics.md")
HEADER = "| Metric and its aliases | Formula |"


def updated_page() -> str:
    lines = [HEADER, "|---|---|"]
    for metric in CATALOGUE.values():
        default = f"@{next(iter(metric.arguments.values())):g}" if len(metric.arguments) == 1 else ""
        names = ", ".join(f"`{name}`" for name in (metric.name + default, *metric.aliases))
        formula = metric.definition.replace("|", "\\|")
        lines.append(f"| {names} | {formula} |")
    return PAGE.read_text("utf-8").partition(HEADER)[0] + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
