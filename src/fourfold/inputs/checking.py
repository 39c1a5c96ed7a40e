"""Checking the user's columns into a batch: converting them, leaving out absent rows, and validating the rest."""

from collections.abc import Mapping
from functools import reduce
from operator import and_, or_

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs import nested
from fourfold.inputs import validation as check
from fourfold.inputs.arrays import check_same_index, to_plain
from fourfold.inputs.batch import (
    CLUSTER,
    COUNT,
    ROW_ID,
    SLOT_ROLES,
    TRUTH,
    WEIGHT,
    Batch,
    Excluded,
    SegmentKey,
    Slot,
    length,
    take_rows,
)
from fourfold.inputs.bins import NO_VALUE, Bins, cut, rule_for
from fourfold.inputs.grouping import UNIT_SLOTS
from fourfold.inputs.ignoring import find_ignored
from fourfold.inputs.logits import check_has_softmax
from fourfold.inputs.options import AS_GIVEN, FLAT, InputOptions, Layout
from fourfold.inputs.table import Categorical, Column, Matrix
from fourfold.inputs.tags import holds_tags
from fourfold.inputs.unpacking import relabel, unpack, with_truth
from fourfold.inputs.values import plain_values
from fourfold.keywords import option
from fourfold.types import Array


def check_batch(given: Mapping[Slot, Column], options: InputOptions = AS_GIVEN) -> Batch:
    """Turn the user's columns into a batch: convert them, leave out absent rows, and validate the rest.

    Rows of weight 0 and ignored rows are absent, so nothing else about them is looked at. Rows with a missing
    value are refused, unless the `options` drop them.
    """
    if is_graded := TRUTH not in given:
        given = with_truth(given, TRUTH, options)
    is_plain = options is AS_GIVEN and _are_flat(given)  # small calls are nearly all overhead
    given, layout = (given, FLAT) if is_plain else _flatten(unpack(given, options), options)
    batch, nulls = _convert(given)
    if not _common_length(batch.columns):
        return Batch({})
    if is_graded or (options is not AS_GIVEN and options.relabels):
        relabel(batch.columns, nulls, options)
    if nulls or options is not AS_GIVEN or WEIGHT in given or COUNT in given:
        batch = _without_absent_rows(_numbered(batch), nulls, options)
    if options.bins and batch.columns:
        batch = _binned(batch, options.bins, batch)
    return Batch(_validate(batch.columns, options.raw_ids), batch.excluded, layout) if batch.columns else batch


def _are_flat(given: Mapping[Slot, Column]) -> bool:
    """Whether the truth is plainly one label a row, and no cell of any column a container."""
    for slot, (_, values, _) in given.items():
        if type(values) is np.ndarray:
            if values.dtype.hasobject or (values.ndim != 1 and slot == TRUTH):
                return False
        elif type(values) is not list or not values or type(values[0]) not in (int, float, bool):
            return False
    return True


def _flatten(given: Mapping[Slot, Column], options: InputOptions) -> tuple[Mapping[Slot, Column], Layout]:
    """The columns with a row for each position of nested labels. The first axis is the cluster unless one is given."""
    truth = given[TRUTH]
    nesting = nested.find_nesting(truth, [column for slot, column in given.items() if slot.scope == "model"], options)
    if nesting is None:
        if (axis := options.class_axis) is not None:
            given = {slot: nested.with_classes_last(column, axis) for slot, column in given.items()}
        return given, FLAT
    check_same_index(given.values())
    columns, axis = {}, None
    for slot, column in given.items():
        role = SLOT_ROLES[slot.role]
        if slot != TRUTH and slot.scope != "model" and nesting.is_by_item(column):
            columns[slot] = nested.repeated(column, nesting.sizes, as_keys=role.is_categorical)
            continue
        has_classes = slot.holds_scores or (role.may_be_matrix and nesting.indicators)
        columns[slot], own = nesting.flattened(column, has_classes=has_classes)
        axis = axis if own is None else own
    if CLUSTER not in given:
        columns[CLUSTER] = nested.numbered_items(nesting.sizes)
    return columns, Layout(True, nesting.indicators, CLUSTER not in given, axis)


def _convert(given: Mapping[Slot, Column]) -> tuple[Batch, dict[Slot, Array]]:
    """The columns free of their libraries, and a mask of the nulls in each column that has any."""
    check_same_index(given.values())
    columns, nulls = {}, {}
    for slot, column in given.items():
        if SLOT_ROLES[slot.role].allows_missing:
            columns[slot] = column.holding(plain_values(column))
            continue
        values, null_mask = to_plain(column.values, column.name)
        if isinstance(values, Categorical) and not SLOT_ROLES[slot.role].is_categorical:
            values = values.decoded()
        columns[slot] = column if values is column.values else column.holding(values)
        if null_mask is not None and null_mask.any():
            nulls[slot] = null_mask
    return Batch(columns), nulls


def _common_length(columns: Mapping[Slot, Column]) -> int:
    truth = columns[TRUTH]
    rows = length(truth.values)
    for column in columns.values():
        if column is not truth and (own := length(column.values)) != rows:
            raise InputError(f"{truth.name} has {rows} rows but {column.name} has {own}. Give one value for each row.")
    return rows


def _numbered(batch: Batch) -> Batch:
    """Give rows that may be listed their positions as ids, before leaving some out moves the rest."""
    if ROW_ID in batch.columns or not batch.carried:
        return batch
    return batch._replace(columns=batch.columns | {ROW_ID: Column("", np.arange(batch.rows))})


def _binned(batch: Batch, bins: Bins, among: Batch) -> Batch:
    """The batch with its `by` columns cut into bins. Quantiles are those of the rows `among`."""
    counts = check.check_counts(among.columns[COUNT]) if COUNT in among.columns and among.rows else None
    binned = {
        slot: column.holding(cut(column, rule, among.columns[slot], counts))
        for slot, column in batch.segment_columns.items()
        if (rule := rule_for(bins, slot.name))
    }
    return batch._replace(columns=batch.columns | binned)


def _validate(given: Mapping[Slot, Column], raw_ids: bool) -> dict[Slot, Column]:
    """Check each column by what its role holds."""
    multilabel, columns = isinstance(given[TRUTH].values, Matrix) or holds_tags(given[TRUTH]), {}
    for slot, column in given.items():
        content = slot.content
        if raw_ids and slot in UNIT_SLOTS and isinstance(column.values, np.ndarray) and column.values.dtype.kind == "i":
            columns[slot] = column
            continue
        values = check.check_keys(column, NO_VALUE) if slot.role == "by" else check.CHECKS[content](column)
        columns[slot] = column = column.holding(values)
        if slot.role == "confidence" and (multilabel or isinstance(column.values, Matrix)):
            remedy = f"Pass a probability for each class or label as {option('y_proba')}."
            raise InputError(f"{column.name} must be one number for the one predicted label of each row. {remedy}")
        if content == "probabilities" and isinstance(column.values, Matrix) and not multilabel:
            check.check_sums_to_one(column)
        elif content == "logits" and isinstance(column.values, Matrix) and not multilabel:
            check_has_softmax(column)
    return columns


def _without_absent_rows(batch: Batch, nulls: dict[Slot, Array], options: InputOptions) -> Batch:
    """Leave out the rows of weight 0 and those to ignore or drop, and refuse any other that has a missing value."""
    columns, absent = batch.columns, np.zeros(batch.rows, bool)
    ignored: Array | np.bool_ = np.False_
    for slot in (WEIGHT, COUNT):
        if slot in columns and isinstance(amounts := columns[slot].values, np.ndarray):
            absent |= (amounts == 0) & ~nulls.get(slot, np.False_)
    if options.ignore:
        ignored = find_ignored(columns[TRUTH], options) & ~nulls.get(TRUTH, np.False_)
        batch = Batch(columns, Excluded(ignored=_rows_among(batch, ignored & ~absent)))
        absent |= ignored
    if options.drop_missing:
        for slot, column in columns.items():
            if SLOT_ROLES[slot.role].allows_missing:
                continue
            if (missing := check.find_missing(column.values)) is not None and missing.any():
                nulls[slot] = missing | nulls[slot] if slot in nulls else missing
        if nulls:
            dropped = reduce(or_, nulls.values()) & ~ignored
            batch = Batch(columns, batch.excluded + _excluded(batch, nulls, dropped, absent, options.bins))
            absent |= dropped
    for slot, missing in nulls.items():
        if (missing := missing & ~absent).any():
            raise check.missing_value(columns[slot], missing.argmax())
    if not absent.any():
        return batch
    return batch._replace(columns={}) if absent.all() else batch.take((~absent).nonzero()[0])


def _rows_among(batch: Batch, chosen: Array) -> int:
    """How many rows the chosen ones stand for."""
    if COUNT not in batch.columns or not chosen.any():
        return int(np.count_nonzero(chosen))
    return int(check.check_counts(take_rows(batch.columns[COUNT], chosen.nonzero()[0])).sum())


def _excluded(batch: Batch, nulls: Mapping[Slot, Array], dropped: Array, weightless: Array, bins: Bins) -> Excluded:
    """Describe the dropped rows. Those of weight 0 would not have counted, so no model or segment loses them."""
    lost = dropped & ~weightless
    unanswered = reduce(and_, (~missing for slot, missing in nulls.items() if slot.scope != "model"), lost)
    segments = _segments_of(batch, lost, ~(dropped | weightless), bins)
    return Excluded(int(np.count_nonzero(dropped)), int(np.count_nonzero(unanswered)), segments)


def _segments_of(batch: Batch, chosen: Array, kept: Array, bins: Bins) -> frozenset[SegmentKey]:
    """The segments of the chosen rows that have every `by` value, in the bins that the kept rows decide."""
    if not batch.segment_columns or not chosen.any():
        return frozenset()
    own = batch.take(chosen.nonzero()[0])
    if bins:
        own = _binned(own, bins, batch.take(kept.nonzero()[0]))
    keys = [check.check_keys(column, NO_VALUE) for column in own.segment_columns.values()]
    found = set(zip(*(map(each.values.__getitem__, each.codes.tolist()) for each in keys), strict=True))
    return frozenset(key for key in found if NO_VALUE not in key)
