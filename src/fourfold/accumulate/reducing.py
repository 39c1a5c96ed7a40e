"""Reducing a batch's scores to predicted labels as it arrives, for ``Accumulator(keep="labels")``."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from fourfold.accumulate.argmax import argmax, argmax_of_two
from fourfold.accumulate.buffer import MOST_BUFFERED_ROWS
from fourfold.columns import OUTPUT_ROLES
from fourfold.errors import InputError, quoted
from fourfold.evaluation.options import Options
from fourfold.evaluation.plan import make_plan
from fourfold.evaluation.settings import parse_settings
from fourfold.inputs import nested
from fourfold.inputs.arrays import is_frame, to_numpy
from fourfold.inputs.batch import CLUSTER, COUNT, TRUTH, Batch, Slot
from fourfold.inputs.binding import bind_model
from fourfold.inputs.checking import check_batch
from fourfold.inputs.class_spec import find_classes
from fourfold.inputs.classes import refuse_first
from fourfold.inputs.encoding import encode
from fourfold.inputs.options import InputOptions, Layout
from fourfold.inputs.rows import Rows
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.keywords import option
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.threads import BLOCK, parallel_map
from fourfold.types import Array, ArrayLike, Label

_PREDICTED = Slot("pred")
_SCORE_KEYWORDS = tuple(role.keyword for role in OUTPUT_ROLES if role.holds_scores and role.name != "confidence")


def check_keep(options: Options) -> None:
    """Refuse options that need the scores, if those are not to be kept."""
    if options.keep is None:
        return
    if options.keep != "labels":
        raise InputError(f"keep is {quoted(options.keep)}. Give 'labels', or leave it out to keep the scores too.")
    settings = parse_settings(options)
    needing = [metric.name for metric in settings.metrics or () if metric.needs != "labels"]
    needing += [option(name) for name in ("maximize", "subject_to") if getattr(options, name) is not None]
    for name in needing:
        raise InputError(f"{name} needs the scores, which keep='labels' discards. Leave one of the two out.")


def for_buffer(given: Mapping[str, ArrayLike], options: Options, layout: Layout) -> dict[str, ArrayLike] | None:
    """A small batch, given by keyword, with predictions in place of a matrix of scores like the earlier ones.

    None if it is no such. A row with a NaN gets an unknown class, so the buffer leaves it to the full checks.
    """
    keyword = next((each for each in _SCORE_KEYWORDS if each in given), None)
    if keyword is None or given.get(_PREDICTED.keyword) is not None or not _are_numbers(scores := given[keyword]):
        return None
    if scores.shape[1:] != (layout.classes,) or scores.shape[1] <= 2 or len(scores) > MOST_BUFFERED_ROWS:
        return None
    if options.labels is not None or options.class_axis is not None or not _highest_wins(options):
        return None
    return {each: own for each, own in given.items() if each != keyword} | {_PREDICTED.keyword: argmax(scores, 1)}


def _are_numbers(scores: ArrayLike) -> bool:
    """Whether this is a tensor or a plain array of numbers, and not empty."""
    is_tensor = hasattr(scores, "device") and not (is_frame(scores) or np.ma.isMA(scores))
    return (
        is_tensor and prod(scores.shape) > 0 and not (isinstance(scores, np.ndarray) and scores.dtype.kind not in "iuf")
    )


def _highest_wins(options: Options) -> bool:
    return options.threshold is None and not options.lower_is_positive


def check_by_argmax(given: Mapping[Slot, Column], inputs: InputOptions, options: Options) -> Batch | None:
    """Check a batch whose tensor of scores is first reduced where it lives. None if it is not that simple."""
    (slot, column), *others = (each for each in given.items() if each[0].scope == "model")
    scores, shape = column.values, nested.shape_of(given[TRUTH].values)
    if others or not (slot.holds_scores and inputs.keeps_outputs and _are_numbers(scores) and _highest_wins(options)):
        return None
    axis = nested.find_class_axis(column.name, [(tuple(scores.shape), shape)], inputs, has_classes=True)
    if axis is None:
        return None
    width = int(scores.shape[axis])
    labels = options.labels or range(width)
    if len(labels) != width:
        raise InputError(f"{column.name} has scores for {width} classes, but {option('labels')} names {len(labels)}.")
    if width == 2 and options.task != "multiclass":
        best = argmax_of_two(scores, axis, int(labels[0] != (1 if options.pos_label is None else options.pos_label)))
    else:
        best = argmax(scores, axis)
    columns = {each: own for each, own in given.items() if each != slot}
    batch = _check_indexes(columns, column.holding(best.reshape(shape) if best.ndim > 1 else best), width, inputs)
    if not batch.columns:
        return batch
    _check_classes_known(batch, options, width)
    codes, indexes = batch.columns[_PREDICTED].values
    predicted = batch.columns[_PREDICTED].holding(Categorical(codes, [labels[index] for index in indexes]))
    layout = batch.layout._replace(class_axis=axis, classes=width)
    return Batch(batch.columns | {_PREDICTED: predicted}, batch.excluded, layout)


def _check_indexes(given: dict[Slot, Column], best: Column[Array], width: int, inputs: InputOptions) -> Batch:
    """Check the batch with each row's best class as its prediction. An index of `width` marks a missing score."""

    def with_gaps(indexes: Array) -> Array:
        return np.ma.masked_equal(indexes, width) if indexes.max() == width else indexes

    if best.values.ndim == 1:
        return check_batch(given | {_PREDICTED: best.holding(with_gaps(best.values))}, inputs)
    if len(given) == 1 and (pooled := _pooled(given[TRUTH], best, width, inputs)):
        pooled[_PREDICTED] = pooled[_PREDICTED].holding(with_gaps(pooled[_PREDICTED].values))
        return check_batch(pooled, replace(inputs, class_axis=None))._replace(layout=Layout(nested=True, numbered=True))
    flattening = replace(inputs, class_axis=None, earlier=Layout(nested=True))
    return check_batch(given | {_PREDICTED: best.holding(with_gaps(best.values))}, flattening)


def _pooled(truth: Column, best: Column[Array], width: int, inputs: InputOptions) -> dict[Slot, Column] | None:
    """Each image's confusion table as rows with counts, so that no check has to look at every pixel.

    None if the images are too small for that to pay, or the truth is not an array of integers.
    """
    if not hasattr(truth.values, "device") or np.ma.isMA(truth.values):
        return None
    labels = to_numpy(truth.values, truth.name)
    if not np.can_cast(labels.dtype, np.intp):
        return None
    low = int(labels.min())
    cells = (int(labels.max()) - low + 1) * (width + 1)
    if labels[0].size < max(cells, BLOCK // 16):
        return None
    pixels, guesses = labels.reshape(len(labels), -1), best.values.reshape(len(labels), -1)

    def cell_of(image: int, part: slice = slice(None)) -> Array:
        cell = np.subtract(pixels[image, part], low, dtype=np.intp)
        cell *= width + 1
        return np.add(cell, guesses[image, part], cell)

    def table(image: int) -> Array:
        parts = (slice(start, start + BLOCK) for start in range(0, pixels.shape[1], BLOCK))
        return np.asarray(sum(np.bincount(cell_of(image, part), minlength=cells) for part in parts))

    tables = np.array(parallel_map(table, range(len(labels)), pixels.shape[1]))
    images, occupied = tables.nonzero()

    def place(row: int) -> str:
        first = images[row] * pixels.shape[1] + (cell_of(images[row]) == occupied[row]).argmax()
        return nested.Nesting(truth, [labels], [labels.shape], inputs).place(first)

    return {
        TRUTH: Column(truth.name, (occupied // (width + 1) + low).astype(labels.dtype), place),
        _PREDICTED: Column(best.name, occupied % (width + 1), place),
        COUNT: Column(COUNT.keyword, tables[images, occupied]),
        CLUSTER: Column(CLUSTER.keyword, images),
    }


def with_predictions(batch: Batch, options: Options) -> Batch:
    """A checked batch with the predictions that a report would make of its scores, in their place."""
    truth, scores = batch.columns[TRUTH], batch.scores_of("")
    kept = {slot: column for slot, column in batch.columns.items() if not slot.holds_scores}
    if scores is None or _PREDICTED in kept:
        if options.threshold is not None:
            raise InputError(f"{option('threshold')} applies to scores, and predicted labels were given. Leave it out.")
        return batch._replace(columns=kept)
    width, labels = scores.values.width if isinstance(scores.values, Matrix) else 2, options.labels
    if not isinstance(truth.values, Matrix):
        _check_classes_known(batch, options, width)
        labels = labels or range(width)
    elif options.task is None:
        raise InputError(
            f"keep='labels' decides each batch alone, so it must know whether {truth.name} is one-hot. "
            f"Say {option('task', 'multilabel')} or {option('task', 'multiclass')}."
        )
    # Prices would have each batch choose a threshold of its own.
    deciding = replace(options.without("cost_fp", "cost_fn", "costs", "background"), labels=labels, metrics="accuracy")
    settings = parse_settings(deciding).for_model("", [""])
    outputs = Batch({TRUTH: truth, **batch.score_columns})
    rows = bind_model(outputs, find_classes(outputs, settings.class_spec), settings.class_spec)
    decided = make_plan(InMemorySummary(rows), settings).summary.in_memory().rows
    assert decided.predicted is not None
    if rows.task == "multilabel":
        return batch._replace(
            columns=kept | {_PREDICTED: scores.holding(Matrix(decided.predicted, truth.values.names))}
        )
    kept[_PREDICTED] = scores.holding(_as_labels(decided.predicted, rows))
    if isinstance(truth.values, Matrix):
        kept[TRUTH] = truth.holding(_as_labels(rows.truth, rows))
    by_position = rows.classes.labels == tuple(range(width))
    return Batch(kept, batch.excluded, batch.layout._replace(classes=width if by_position else None))


def _as_labels(bound: Array, rows: Rows) -> Categorical:
    """A column of `rows` as labels again."""
    labels: Sequence[Label] = rows.classes.labels
    return encode(
        Categorical(bound.view(np.uint8), labels if rows.classes.positive else labels[::-1])
        if rows.task == "binary"
        else Categorical(bound, labels)
    )


def _check_classes_known(batch: Batch, options: Options, width: int) -> None:
    """Refuse a truth that is not the number of a column, unless the classes are named: no later batch can help."""
    if options.labels is None:
        remedy = (
            f"keep='labels' predicts at once, so the classes are 0 to {width - 1}. Name others in order with "
            f"{option('labels')}, or leave such rows out with {option('ignore')}."
        )
        refuse_first([batch.columns[TRUTH]], lambda label: label not in range(width), "an unknown class,", remedy)
