"""Refusing, before any row is read, a job that rows in parts do not support. docs/scale.md lists the cases."""

from collections.abc import Iterator, Mapping

from fourfold.decisions.prevalence import at_prevalence
from fourfold.errors import InputError
from fourfold.evaluation.settings import Settings
from fourfold.inference.estimates import capabilities_needed
from fourfold.inputs.batch import COUNT, ROW_ID, TRUTH, Slot
from fourfold.inputs.grouping import FOLD, REPEAT, UNIT_SLOTS
from fourfold.keywords import option
from fourfold.metrics.ranked import average_precision
from fourfold.scale.summary import PartitionedSummary
from fourfold.summaries.summary import Capability


def refuse_in_parts(widths: Mapping[Slot, int], settings: Settings, why: str, remedy: str) -> None:
    """Raise if the job needs one memory. `widths` has each role's number of columns, and `why` what parts the rows."""
    for capability, what, otherwise in _capabilities_needed(widths, settings):
        if capability not in PartitionedSummary.supports:
            raise InputError(f"{what} needs all the rows in one memory, and {why}. {remedy}, or {otherwise}.")


def _capabilities_needed(widths: Mapping[Slot, int], settings: Settings) -> Iterator[tuple[Capability, str, str]]:
    """Each capability that the job needs, what needs it, and how to do without."""
    if any(slot.role == "features" for slot in widths):
        yield Capability.ROW_RESAMPLING, "A search for weak segments", "search a sample of the rows"
    if settings.confidence.interval == "bootstrap":
        yield Capability.ROW_RESAMPLING, "The bootstrap", "use the default intervals"
    scores = [width for slot, width in widths.items() if slot.holds_scores]
    many = max(scores, default=0) > 2 or widths.get(TRUTH, 1) > 1
    # These make a row stand for several, or for a share of one.
    uneven = [option(slot.keyword) for slot in (COUNT, REPEAT, *[ROW_ID] * (FOLD in widths)) if slot in widths]
    row_by_row = len(scores) > 1 and bool(uneven) and widths.keys().isdisjoint(UNIT_SLOTS)
    for metric in settings.metrics or [average_precision] * bool(scores):
        tested = (at_prevalence(metric, settings.prevalence) if row_by_row else None) or metric
        where = "over many classes" if many else f"in a comparison with {' and '.join(uneven)}"
        what = f"The interval of {metric.name}{' at a prevalence' * (tested is not metric)} {where}"
        for capability in capabilities_needed(tested, settings.confidence, binary=not many, row_by_row=row_by_row):
            yield capability, what, f"name other metrics, or set {option('interval', 'none')}"
