"""Requests that read or write an accumulator's state: batches in, and state files in or out."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fourfold.accumulate.reducing import check_by_argmax, for_buffer
from fourfold.accumulate.state import AccumulatorState
from fourfold.accumulate.state_file import Snapshot, damaged, is_state, read_state, write_state
from fourfold.api.loading import (
    is_read_in_chunks,
    names_files,
    open_data,
    select_in_memory,
    select_in_table,
    with_origin,
)
from fourfold.api.request import Request, given_fields
from fourfold.errors import InputError
from fourfold.evaluation.options import Options
from fourfold.evaluation.settings import parse_settings
from fourfold.inputs.batch import TRUTH, Batch
from fourfold.inputs.bins import NO_VALUE
from fourfold.inputs.table import Categorical
from fourfold.keywords import option
from fourfold.output import PathName
from fourfold.scale.partitions import computed_together
from fourfold.sources.paths import expand
from fourfold.sources.selection import one_model
from fourfold.types import ArrayLike

_BATCH_ROWS = 1 << 20


def state_paths(data: object) -> list[str]:
    """The state files that `data` names; none if it is anything else."""
    paths = expand(data) if names_files(data) else []  # type: ignore[arg-type]
    states = list(filter(is_state, paths))
    if 0 < len(states) < len(paths):
        table = next(path for path in paths if path not in states)
        raise InputError(f"{states[0]} is a saved state and {table} is not. Save that one as a state too.")
    return states


def options_alone(request: Request) -> Options:
    """The options of a call that takes no rows."""
    for role in request.columns:
        raise InputError(f"A {role.keyword} for each row comes with the rows. Pass it to update.")
    return request.options


def offer_reduced(state: AccumulatorState, rows: Mapping[str, ArrayLike]) -> bool:
    """Where only labels are kept, offer the buffer a small batch's predictions. False if it needs `add_rows`."""
    reduced = state.options.keep and for_buffer(rows, state.options, state.layout)
    return bool(reduced and state.offer(reduced))


def add_rows(state: AccumulatorState, request: Request) -> None:
    """Add the request's rows to an accumulator, or refuse them and change nothing."""
    for name in request.options.without("missing").to_dict():
        raise InputError(f"One {name} for all rows does not describe a batch. Pass it to Accumulator or to report.")
    if request.options.missing is not None:
        parse_settings(request.options)
    request = replace(request, options=state.options.overridden_by(request.options))
    if not is_read_in_chunks(request.data):
        selection, source, chunk = select_in_memory(_computed(request) if "dask" in sys.modules else request, one_model)
        if state.layout != selection.options.earlier:
            selection = replace(selection, options=replace(selection.options, earlier=state.layout))
        columns = selection.columns(chunk)
        reduced = check_by_argmax(columns, selection.options, state.options) if state.options.keep else None
        state.add(reduced or selection.check(columns), source if chunk or source.categories else None)
    elif paths := state_paths(request.data):
        raise InputError(f"{paths[0]} is a saved state. Add it with merge(Accumulator.load(path)).")
    else:
        read = _read_table(request).snapshot()
        state.add(read.batch, read.source)


def load_state(path: PathName) -> AccumulatorState:
    """Read a state file. Merging it into an empty state checks that its parts fit together."""
    snapshot, state = read_state(path), AccumulatorState(Options())
    try:
        state.merge(snapshot)
    except InputError as error:
        raise damaged(path, error) from error
    return state


def save_state(destination: PathName, request: Request) -> int:
    """Save the rows of tables, or of states, as one state. Returns how many there are."""
    if paths := state_paths(request.data):
        merged, overrides = merge_states(paths, request)
        state = AccumulatorState(merged.options.overridden_by(overrides))
        if merged.options.labels not in (None, state.options.labels):
            raise InputError(f"These states name their classes already. Give {option('labels')} when you report.")
        state.merge(merged._replace(options=state.options))
    else:
        for name in given_fields(replace(request.resources, spill_dir=None)):
            raise InputError(f"A state is built in this process's memory, so {option(name)} cannot apply. Omit it.")
        state = _read_table(request)
    write_state(destination, state.snapshot())
    return state.rows


def merge_states(paths: Sequence[str], request: Request) -> tuple[Snapshot, Options]:
    """Read state files as one, and return it with the request's options, on which the files need not agree."""
    for name in request.row_keywords():
        raise InputError(
            f"{paths[0]} is a saved state, whose rows were read already and are merged in memory, so {option(name)} "
            "cannot apply. Leave it out."
        )
    snapshots = _with_keys_alike(list(map(read_state, paths)))
    _refuse_overlap(dict(zip(paths, snapshots, strict=True)))
    # The classes gave the rows their meaning, so those must agree in any case.
    replaced = request.options.without("labels")
    state = AccumulatorState(Options())
    for path, snapshot in zip(paths, snapshots, strict=True):
        left = snapshot.options.overridden_by(replaced).without(*replaced.to_dict())
        try:
            state.merge(snapshot._replace(options=left))
        except InputError as error:
            raise InputError(f"Cannot merge {path}. {error}") from None
    merged = state.snapshot()
    description = paths[0] if len(paths) == 1 else f"{len(paths):,} saved states"
    source = with_origin(replace(merged.source, description=description), request, paths)
    return merged._replace(source=source), _options_for(request, merged.batch)


def _computed(request: Request) -> Request:
    """The request with any Dask collections computed, their rows still paired."""
    given = computed_together({role.keyword: each for role, each in request.columns.items()} | {"data": request.data})
    return replace(request, data=given["data"], columns={role: given[role.keyword] for role in request.columns})


def _read_table(request: Request) -> AccumulatorState:
    """A state of the request's files, read a batch at a time."""
    state = AccumulatorState(request.options)
    with open_data(request) as table:
        selection, source = select_in_table(request, one_model, table)
        selection.refuse_arrays("files are added a part at a time")
        for batch in selection.batches(table, _BATCH_ROWS):
            if not state.rows:
                state.set_options(_options_for(request, batch))
            state.add(batch)
        state.add(Batch({}, selection.unmatched_in(table)), replace(source, unmatched=table.reading.unmatched))
    return state


def _options_for(request: Request, batch: Batch) -> Options:
    """The request's options, with any labels typed on a command line read like the batch's."""
    truth = batch.columns[TRUTH].values if batch.columns else None
    if request.from_text and isinstance(truth, Categorical):
        return request.options.with_labels_like(truth.values)
    return request.options


def _refuse_overlap(snapshots: dict[str, Snapshot]) -> None:
    """Refuse a merged state beside one of its own parts, or two that share a part."""
    merged = {path: each for path, each in snapshots.items() if each.merged_from}
    for path, whole in merged.items():
        for other, part in snapshots.items():
            if other != path and not whole.merged_from.isdisjoint(part.origins):
                raise InputError(
                    f"{path} already holds rows of {other}, which would count twice. Give the merged state or its "
                    "parts, not both."
                )


def _with_keys_alike(snapshots: list[Snapshot]) -> list[Snapshot]:
    """Read together, a column of segments or ids is text in all files if it is in one: 7 there is '7' here."""
    text = {
        slot
        for snapshot in snapshots
        for slot, column in snapshot.batch.columns.items()
        if isinstance(column.values, Categorical)
        and slot.content == "keys"
        and all(isinstance(key, str) for key in column.values.values)
        and list(column.values.values) != [NO_VALUE]
    }

    def as_text(snapshot: Snapshot) -> Snapshot:
        columns = dict(snapshot.batch.columns)
        for slot in text & columns.keys():
            codes, keys = columns[slot].values
            if not any(isinstance(key, str) and key != NO_VALUE for key in keys):
                columns[slot] = columns[slot]._replace(values=Categorical(codes, list(map(str, keys))))
        return snapshot._replace(batch=snapshot.batch._replace(columns=columns))

    return [as_text(each) if each.source.columns else each for each in snapshots]
