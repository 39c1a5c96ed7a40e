"""The picture of 10,000 cases: what a model does with them, beside doing without one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fourfold.evaluation.findings import CASES, Decision
from fourfold.evaluation.report import Report, holds_standard
from fourfold.metrics.counting import accuracy
from fourfold.summaries.confusion import Counts
from fourfold.words import people, whole_parts

COLUMNS, ROWS = 40, 25


class Part(NamedTuple):
    """One outcome's share of a picture. `shape` covers the parts before it too, so the last is painted first."""

    style: str
    name: str
    cases: str
    shape: str


class Picture(NamedTuple):
    title: str
    parts: list[Part]
    cost: str = ""


def pictures_of(reports: Mapping[str, Report]) -> list[Picture]:
    """A picture for each model, then those of the constant answers."""
    models = {name or "This model": report for name, report in reports.items()}
    decided = {name: (own, each.decision) for name, each in models.items() if (own := each.decision.outcomes)}
    if decided:
        pictures = [_outcomes(name, *each) for name, each in decided.items()]
        (tp, fp, fn, tn), decision = next(iter(decided.values()))
        constants = {"Flag nobody": Counts(0, 0, tp + fn, fp + tn), "Flag everybody": Counts(tp + fn, fp + tn, 0, 0)}
        # Pictures go three to a line, so the second constant answer gives way to a second model.
        wanted = list(constants.items())[: 1 if len(pictures) % 3 == 2 else 2]
        return [*pictures, *(_outcomes(name, counts, decision) for name, counts in wanted)]
    first = next(iter(models.values()))
    if (
        first.task != "multiclass"
        or not holds_standard(first, accuracy.name)
        or not (baseline := first.about[accuracy.name].baseline)
    ):
        return []
    shares = [(name, report[accuracy.name].value) for name, report in models.items()]
    shares.append(("Always the commonest class", first[baseline].value))
    return [
        Picture(name, _parts(("tp", "fn"), ("right", "wrong"), whole_parts(CASES * share, CASES * (1 - share))))
        for name, share in shares
    ]


def _outcomes(title: str, counts: Counts, decision: Decision) -> Picture:
    tp, fp, fn, tn = counts
    positives = whole_parts(tp, fn)
    cases = *positives, *whole_parts(fp, tn, CASES - sum(positives))
    parts = _parts(("tp", "fn", "fp", "tn"), ("found", "missed", "false alarms", "cleared"), cases)
    if decision.cost_fp is None or decision.cost_fn is None:
        return Picture(title, parts)
    return Picture(title, parts, people(decision.cost_fp * fp + decision.cost_fn * fn))


def _parts(styles: Sequence[str], names: Sequence[str], amounts: Sequence[float]) -> list[Part]:
    parts, total = [], 0.0
    for style, name, cases in zip(styles, names, amounts, strict=True):
        total += cases
        full, rest = divmod(round(total * COLUMNS * ROWS / CASES, 2), ROWS)
        shape = f"M0 0H{full + 1:g}V{rest:.4g}H{full:g}V{ROWS}H0z" if cases else ""
        parts.append(Part(style, name, people(cases), shape))
    return parts
