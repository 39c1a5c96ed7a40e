"""What cannot be done exactly on rows in parts, found before any row is read. docs/scale.md lists it."""

from collections.abc import Iterator, Mapping

from fourfold.decisions.prevalence import at_prevalence
from fourfold.errors import InputError
from fourfold.evaluation.settings import Settings
from fourfold.inputs.batch import Slot
from fourfold.metrics.kinds import RankingMetric
from fourfold.metrics.ranked import average_precision


def refuse_in_parts(widths: Mapping[Slot, int], settings: Settings, why: str, remedy: str) -> None:
    """`widths` holds each role's number of columns. `why` says what keeps the rows apart."""
    for what, otherwise in _needing_one_memory(widths, settings):
        raise InputError(f"{what} needs all the rows in one memory, and {why}. {remedy}, or {otherwise}.")


def _needing_one_memory(widths: Mapping[Slot, int], settings: Settings) -> Iterator[tuple[str, str]]:
    for slot, width in widths.items():
        if slot.role == "cluster":
            yield "cluster", "evaluate a sample of whole clusters"
        elif slot.role in ("cost_fp", "cost_fn"):
            yield f"A {slot.role} for each row", "give one price for all rows"
        elif slot.role in ("truth", "pred") and width > 1:
            yield "A multilabel job", "evaluate one label at a time"
    if settings.confidence.interval == "bootstrap":
        yield "The bootstrap", "use the default intervals"
    scores = [width for slot, width in widths.items() if slot.role in ("score", "proba")]
    many, compared = max(scores, default=0) > 2, len(scores) > 1
    for metric in settings.metrics or [average_precision]:
        if not isinstance(metric, RankingMetric):
            continue
        if many and metric.average == "micro":
            yield metric.name, "use its macro or weighted average"
        tested = at_prevalence(metric, settings.prevalence) if compared else metric
        # Without a formula for its variance, a metric is resampled: by rows, unless it stands on one ranking.
        resampled = isinstance(tested, RankingMetric) and tested.influence is None and (many or compared)
        if resampled and settings.confidence.interval != "none":
            where = "over many classes" if many else "in a comparison" + " at a prevalence" * (tested is not metric)
            yield f"The interval of {metric.name} {where}", "name other metrics, or set interval='none'"
