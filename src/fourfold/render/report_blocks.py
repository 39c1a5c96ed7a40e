"""One model's report, top down: what was read, the verdict, the matrix, the metrics, the notes."""

from collections.abc import Mapping, Sequence
from math import isnan

import fourfold.messages as messages
from fourfold.columns import BY_KEYWORD
from fourfold.evaluation.findings import Source
from fourfold.evaluation.report import Report
from fourfold.render.blocks import Paragraph, Section, Table
from fourfold.render.selection import MOST_LINES, main_and_minor, weakest_first
from fourfold.results import Estimate, Note
from fourfold.words import amount, between, digits_for, joined_with_and, number, people, percent, whole_parts

_MOST_CLASSES_IN_A_MATRIX = 12


def report_sections(report: Report, segments: Sequence[Section]) -> list[Section]:
    """A report as sections, for the terminal and Markdown."""
    return [
        [Paragraph(what_was_read(report.source, report.rows), "faint"), Paragraph(setting(report), "faint")],
        [Paragraph(report.verdict, "strong")],
        _decision(report),
        _classes(report),
        _confusion(report),
        _metrics(report),
        *segments,
        note_blocks([note for note in report.notes if note.code != "segment_gap"]),  # the segments' tables say it
    ]


def what_was_read(source: Source, rows: int) -> str:
    """The line that names the input, its size and the columns used."""
    roles = [
        f"{BY_KEYWORD[keyword].title} {name}{' (guessed)' * (keyword in source.guessed)}"
        for keyword, name in source.columns.items()
    ]
    size = f"{rows:,} row{'s' * (rows != 1)}"
    read = f"{source.description}: {size}" if source.description else size
    return f"{read}; {', '.join(roles)}." if roles else f"{read}."


def setting(report: Report, *, threshold: bool = True) -> str:
    """The line that states the positive class or the classes, the threshold and the design."""
    if report.is_graded:
        text = "Each row says only whether its answer was right"
    elif report.task == "binary":
        text = f"Positive class {report.positive}, prevalence {percent(report.prevalence or 0)}"
    else:
        things = "classes" if report.task == "multiclass" else "labels"
        text = f"{len(report.labels):,} {things}{_means(report)}"
    if threshold and (shown := thresholds_text(report)):
        sign = "<=" if report.lower_is_positive else ">="
        text += "; nobody is flagged" if report.flags_nobody else f"; flagged at score\xa0{sign}\xa0{shown}"
    elif report.lower_is_positive:
        text += "; lower scores mean positive"
    text += f"; intervals allow for {' and '.join(report.design)}." if report.design else "."
    return text if report.averaging is None else f"{text} {report.averaging.meaning}"


def _means(report: Report) -> str:
    """The clause that says which metrics are plain means over the classes."""
    by_class = next(iter(report.classes.values())).metrics if report.classes else ()
    means = list(map(report.title, by_class)) if report.metrics_named else ["precision", "recall", "F", "AUC"]
    return f"; {joined_with_and(means)} {'are means' if means[1:] else 'is a mean'} over them" if means else ""


def thresholds_text(report: Report) -> str:
    """The threshold as it can be typed back, or those of the first few labels; nothing if there is none."""
    each = [f"{threshold!r}\xa0for\xa0{label}" for label, threshold in report.thresholds.items()]
    more = f" and {len(each) - MOST_LINES:,} more in the JSON" * (len(each) > MOST_LINES)
    return ", ".join(each[:MOST_LINES]) + more if report.threshold is None else repr(report.shown_threshold)


def note_blocks(notes: Sequence[Note], most: int = 8) -> Section:
    """The first few notes as paragraphs. Those that say the same of several metrics become one."""
    texts = [note.message for note in messages.merge_alike(notes)]
    more = [Paragraph(f"{len(texts) - most} more notes are in the JSON.", "faint")] if len(texts) > most else []
    return [*(Paragraph(f"Note: {text}", "warning") for text in texts[:most]), *more]


def estimate_cells(estimate: Estimate) -> list[str]:
    """The value and its interval, to the same number of digits."""
    digits = digits_for(estimate.low, estimate.high)
    return [number(estimate.value, digits), between(estimate.low, estimate.high, digits)]


def interval_heading(level: float) -> str:
    return f"{100 * level:g}% interval"


def left_out(shown: int, total: int, things: str) -> Section:
    """A line that counts what a table leaves out, if anything."""
    return [Paragraph(f"... and {total - shown:,} more {things}; the JSON has all.", "faint")] if total > shown else []


def _decision(report: Report) -> Section:
    decision, section = report.decision, []
    if decision.goal is not None:
        low, high = decision.threshold_low, decision.threshold_high
        moves = "" if isnan(low) else f"; on other samples it lands from {low:.4g} to {high:.4g}"
        section.append(Paragraph(f"The threshold gives {decision.goal}{moves}."))
    if not report.expected or decision.outcomes is None:
        return [*section]
    tp, fp, fn, tn = decision.outcomes
    choices = {"this model": (tp, fn, fp), "flag nobody": (0, tp + fn, 0), "flag everybody": (tp + fn, 0, fp + tn)}
    header, rows = ["of 10,000 new cases", "found", "missed", "false alarms"], []
    for name, (found, missed, alarms) in choices.items():
        rows.append([name, *map(people, (*whole_parts(found, missed), alarms))])
        if decision.cost_fp is not None and decision.cost_fn is not None:
            rows[-1].append(people(decision.cost_fn * missed + decision.cost_fp * alarms))
    return [*section, Table([*header, "cost"][: len(rows[0])], rows, "lrrrr")]


def _confusion(report: Report) -> Section:
    if report.confusion is None or len(report.labels) > _MOST_CLASSES_IN_A_MATRIX:
        return []
    counts = [list(map(amount, row)) for row in report.confusion.tolist()]
    if report.task == "binary":
        header = ["by weight" if report.by_weight else "", *(f"predicted {label}" for label in report.labels)]
        names = [f"truly {label}" for label in report.labels]
    else:
        header, names = ["truth \\ predicted", *map(str, report.labels)], list(map(str, report.labels))
    if report.abstentions is not None:
        header.append("no answer")
        counts = [[*row, amount(rows)] for row, rows in zip(counts, report.abstentions.tolist(), strict=True)]
    return [Table(header, [[name, *row] for name, row in zip(names, counts, strict=True)], "L" + "r" * len(counts[0]))]


def _metrics(report: Report) -> Section:
    listed, passing = main_and_minor(report)
    interval = interval_heading(report.confidence_level)
    if report.expected:
        header = ["", "new rows", interval, "these rows"]
        expected = {
            name: estimate_cells(report.expected[name]) if name in report.expected else ["", ""] for name in listed
        }
        rows = [[report.title(name), *expected[name], number(report[name].value)] for name in listed]
    else:
        header = ["over all classes" if report.classes else "", "value", interval, "constant answer"]
        baselines = {name: number(value) for name, value in report.baselines.items()}
        rows = [[report.title(name), *estimate_cells(report[name]), baselines.get(name, "")] for name in listed]
        if report.averaging is not None:
            header.append("pooled")
            rows = [[*row, number(report.averaging.pooled[name])] for name, row in zip(listed, rows, strict=True)]
    shown: Mapping[str, Estimate] = report.expected or report.metrics
    others = [f"{report.title(name)}\xa0{number(shown[name].value)}" for name in passing if name in shown]
    if passing and report.decision.prevalence is None and report.calibration is not None:
        others.append(f"calibration\xa0error\xa0{number(report.calibration.ece)}")
        if report.task == "binary" and report.averaging is None:
            rows.append(["calibration_slope", *estimate_cells(report.calibration.slope), ""])
    return [
        Table(header, rows, "lrlrr"[: len(header)]),
        *([Paragraph(f"Also: {', '.join(others)}.", "faint")] if others else []),
    ]


def _classes(report: Report) -> Section:
    if not report.classes:
        return []
    (names, labels), section = weakest_first(report), []
    if names:
        shown = {label: report.classes[label] for label in labels[: MOST_LINES if len(labels) <= MOST_LINES else 8]}
        rows = [
            [
                str(label),
                amount(own.support),
                *estimate_cells(own[names[0]]),
                *(number(own[name].value) for name in names[1:]),
            ]
            for label, own in shown.items()
        ]
        size = "weight" if report.by_weight else "rows"
        lead, *others = map(report.title, names)
        header = ["weakest first", size, lead, interval_heading(report.confidence_level), *others]
        section = [Table(header, rows, "Lrrlrrr"), *left_out(len(rows), len(labels), "classes")]
    if report.mistakes:
        mistakes = (f"{truth}\xa0as\xa0{said}\xa0({amount(rows)})" for truth, said, rows in report.mistakes[:6])
        section.append(Paragraph(f"Commonest confusions: {', '.join(mistakes)}."))
    return section
