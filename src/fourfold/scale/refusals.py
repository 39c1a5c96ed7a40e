"""Refusing, before any row is read, a job that rows in parts do not support. docs/scale.md lists the cases."""

from collections.abc import Iterator, Mapping

from fourfold.decisions.prevalence import at_prevalence
from fourfold.errors import InputError
from fourfold.evaluation.settings import Settings
from fourfold.inference.estimates import capabilities_needed
from fourfold.inputs.batch import CLUSTER, ROW_ID, TRUTH, Slot
from fourfold.inputs.bins import refuse_quantiles
from fourfold.inputs.grouping import FOLD, GROUPING_ROLES, REPEAT, WITHIN
from fourfold.keywords import option
from fourfold.metrics.calibration import CalibrationMetric
from fourfold.metrics.ranked import average_precision
from fourfold.scale.summary import PartitionedSummary
from fourfold.summaries.summary import Capability


def refuse_in_parts(widths: Mapping[Slot, int], settings: Settings, why: str, remedy: str) -> None:
    """Raise if the job needs one memory. `widths` has each role's number of columns, and `why` what parts the rows."""
    refuse_quantiles(settings.bins, why)
    for capability, what, otherwise in _capabilities_needed(widths, settings):
        if capability not in PartitionedSummary.supports:
            raise InputError(f"{what} needs all the rows in one memory, and {why}. {remedy}, or {otherwise}.")


def _capabilities_needed(widths: Mapping[Slot, int], settings: Settings) -> Iterator[tuple[Capability, str, str]]:
    """Each capability that the job needs, what needs it, and how to do without."""
    yield from _of_groups(widths, settings)
    for slot in widths:
        if slot.role == "features":
            yield Capability.ROW_RESAMPLING, "A search for weak segments", "search a sample of the rows"
    if settings.confidence.interval == "bootstrap":
        yield Capability.ROW_RESAMPLING, "The bootstrap", "use the default intervals"
    scores = [width for slot, width in widths.items() if slot.holds_scores]
    many, compared = max(scores, default=0) > 2 or widths.get(TRUTH, 1) > 1, len(scores) > 1
    for metric in settings.metrics or [average_precision]:
        tested = (at_prevalence(metric, settings.prevalence) if compared else None) or metric
        needed = capabilities_needed(tested, settings.confidence, binary=not many, paired=compared)
        if Capability.FLATTENING in needed:
            yield Capability.FLATTENING, metric.name, "use its macro or weighted average"
        where = "over many classes" if many else "in a comparison" + " at a prevalence" * (tested is not metric)
        resampled = Capability.GRID_RESAMPLING in needed and not isinstance(metric, CalibrationMetric)
        if CLUSTER in widths and resampled and settings.confidence.interval != "none":
            needed, where = {Capability.ROW_RESAMPLING}, f"with {option('cluster')}"
        otherwise = f"name other metrics, or set {option('interval', 'none')}"
        for capability in needed:
            yield capability, f"The interval of {metric.name} {where}", otherwise


def _of_groups(widths: Mapping[Slot, int], settings: Settings) -> Iterator[tuple[Capability, str, str]]:
    """The uses of folds and groups that need the rows of several at hand together."""
    if not (given := [option(slot.keyword) for slot in widths if slot.role in GROUPING_ROLES]):
        return
    by_cost = settings.threshold is None and (settings.priced or any(slot.role.startswith("cost_") for slot in widths))
    if settings.maximize or settings.constraints or (by_cost and any(slot.holds_scores for slot in widths)):
        yield Capability.GROUPED_ROWS, f"Choosing a threshold with {given[0]}", f"set a {option('threshold')}"
    for slot in widths.keys() & {CLUSTER, FOLD, REPEAT} if WITHIN in widths else ():
        yield Capability.GROUPED_ROWS, f"{option('within')} with {option(slot.keyword)}", "leave one of them out"
    if FOLD in widths and ROW_ID in widths and REPEAT not in widths:
        yield Capability.GROUPED_ROWS, "Finding the folds that share rows by their ids", f"give {option('repeat')}"
