"""Refusing, before any row is read, a job that rows in parts do not support. docs/scale.md lists the cases."""

from collections.abc import Iterator, Mapping

from fourfold.decisions.prevalence import at_prevalence
from fourfold.errors import InputError
from fourfold.evaluation.settings import Settings
from fourfold.inference.fitting import is_resampled
from fourfold.inputs.batch import COUNT, ROW_ID, TRUTH, Slot
from fourfold.inputs.grouping import FOLD, REPEAT, UNIT_SLOTS
from fourfold.keywords import option
from fourfold.metrics.kinds import RankingMetric
from fourfold.metrics.ranked import average_precision


def refuse_in_parts(widths: Mapping[Slot, int], settings: Settings, why: str, remedy: str) -> None:
    """Raise if the job needs one memory. `widths` has each role's number of columns, and `why` what parts the rows."""
    for what, otherwise in _needing_one_memory(widths, settings):
        raise InputError(f"{what} needs all the rows in one memory, and {why}. {remedy}, or {otherwise}.")


def _needing_one_memory(widths: Mapping[Slot, int], settings: Settings) -> Iterator[tuple[str, str]]:
    """Whatever would have to resample the rows one by one, and how to do without it."""
    if any(slot.role == "features" for slot in widths):
        yield "A search for weak segments", "search a sample of the rows"
    if settings.confidence.interval == "bootstrap":
        yield "The bootstrap", "use the default intervals"
    if settings.confidence.interval == "none":
        return
    scores = [width for slot, width in widths.items() if slot.holds_scores]
    many = max(scores, default=0) > 2 or widths.get(TRUTH, 1) > 1
    compared = len({slot.name for slot in widths if slot.scope == "model"}) > 1
    # These make a row stand for several, or for a share of one.
    uneven = [slot for slot in (COUNT, REPEAT, *[ROW_ID] * (FOLD in widths)) if slot in widths]
    otherwise = f"name other metrics, or set {option('interval', 'none')}"
    for metric in settings.metrics or [average_precision]:
        tested = (at_prevalence(metric, settings.prevalence) if compared else None) or metric
        if not (isinstance(tested, RankingMetric) and is_resampled(tested) and scores):
            continue
        if many and tested.average != "micro":
            yield f"The interval of {metric.name} over many classes", otherwise
        elif compared and uneven and widths.keys().isdisjoint(UNIT_SLOTS) and not many:
            where = " at a prevalence" * (tested is not metric) + f" with {option(uneven[0].keyword)}"
            yield f"The interval of {metric.name} in a comparison{where}", otherwise
