"""State files as the input or the output of a call."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fourfold.accumulate.state_file import Saved, damaged, is_state, read_state, write_state
from fourfold.api import kept
from fourfold.api.locating import names_files
from fourfold.api.options import Caller, settings_of
from fourfold.api.total import Total, job_of, read_typed, total_of_files
from fourfold.errors import InputError
from fourfold.evaluation.job import Job
from fourfold.evaluation.settings import Settings
from fourfold.inputs.batch import Batch
from fourfold.inputs.table import Categorical
from fourfold.output import PathName
from fourfold.sources.paths import expand

_WHOLE_IN_MEMORY = ("memory_limit", "scheduler")
_FLAGS = {"y_true": "truth", "y_pred": "pred", "y_score": "score", "y_proba": "proba", "sample_weight": "weight"}


def state_paths(data: Any) -> list[str]:
    """The state files that `data` names; none if it is anything else."""
    paths = expand(data) if names_files(data) else []
    states = list(filter(is_state, paths))
    if 0 < len(states) < len(paths):
        table = next(path for path in paths if path not in states)
        raise InputError(f"{states[0]} is a saved state and {table} is not. Save that one too, with --save-state.")
    return states


def load_state(path: PathName) -> Saved:
    """The file's content, with its settings checked."""
    saved = read_state(path)
    try:
        if isinstance(saved.settings.get("costs"), str):
            raise TypeError("its costs are not a table")
        return saved._replace(settings=kept.keep(saved.settings))
    except (TypeError, InputError) as error:
        raise damaged(path, error) from error


def job_of_states(paths: Sequence[str], options: Mapping[str, Any], caller: Caller) -> tuple[Job, Settings]:
    saved, overrides = _merged(paths, options, caller)
    costs = [os.fspath(path) for path in [options.get("costs")] if isinstance(path, str | os.PathLike)]
    description = paths[0] if len(paths) == 1 else f"{len(paths):,} saved states"
    source = replace(saved.source, description=description, paths=(*paths, *costs), command=shlex.join(caller.command))
    return job_of(saved._replace(source=source), overrides)


def save_state(destination: PathName, options: Mapping[str, Any], caller: Caller) -> int:
    """Save the rows of tables, or of states, as one state. Returns how many there are."""
    if paths := state_paths(options["data"]):
        saved, overrides = _merged(paths, options, caller)
        total = Total(kept.keep(kept.overridden(saved.settings, overrides)))
        total.add(saved.batch, replace(saved.source, paths=tuple(paths)))
        if "labels" in overrides and saved.settings.get("labels") not in (None, total.settings["labels"]):
            raise InputError("These states name their classes already. Give --labels when you report.")
    else:
        for name in (name for name in _WHOLE_IN_MEMORY if name in options):
            raise InputError(f"A state is built in this process's memory, so {_spelt(name)} cannot apply. Omit it.")
        settings = kept.keep({name: value for name, value in options.items() if kept.is_setting(name, value)})
        total = total_of_files(options, settings, caller, drop=options.get("missing") == "drop")
    write_state(destination, total.saved())
    return total.state.rows


def _merged(paths: Sequence[str], options: Mapping[str, Any], caller: Caller) -> tuple[Saved, dict[str, Any]]:
    """All the states as one, and the settings given with them, which the states need not agree on."""
    settings_of(options, caller)
    given = {name: value for name, value in options.items() if value is not None and name != "data"}
    for name in (name for name, value in given.items() if name == "missing" or not kept.is_setting(name, value)):
        why = "is merged in memory" if name in _WHOLE_IN_MEMORY else "holds rows that were read already"
        remedy = "Leave it out." if name in _WHOLE_IN_MEMORY else "Leave it out, or give it when saving the state."
        raise InputError(f"{paths[0]} is a saved state, which {why}, so {_spelt(name)} cannot apply. {remedy}")
    states = _with_keys_alike(list(map(load_state, paths)))
    # The classes gave the rows their meaning, so those must agree in any case.
    replaced = given.keys() - {"labels"}
    total = Total({})
    for path, saved in zip(paths, states, strict=True):
        left = kept.overridden(saved.settings, given).keys() - replaced
        settings = {name: value for name, value in saved.settings.items() if name in left}
        try:
            total.merge(saved._replace(settings=settings))
        except InputError as error:
            raise InputError(f"Cannot merge {path}. {error}") from None
    merged = total.saved()
    return merged, read_typed(given, merged.batch) if caller.command else given


def _with_keys_alike(states: list[Saved]) -> list[Saved]:
    """Read together, a column of segments or ids is text in all files if it is in one: 7 there is '7' here."""
    text = {
        slot
        for saved in states
        for slot, column in saved.batch.columns.items()
        if slot.role in ("by", "cluster") and all(isinstance(key, str) for key in column.values.values)
    }

    def as_text(saved: Saved) -> Saved:
        columns = dict(saved.batch.columns)
        for slot in text & columns.keys():
            codes, keys = columns[slot].values
            if not any(isinstance(key, str) for key in keys):
                columns[slot] = columns[slot]._replace(values=Categorical(codes, list(map(str, keys))))
        return saved._replace(batch=Batch(columns))

    return [as_text(saved) if saved.source.columns else saved for saved in states]


def _spelt(keyword: str) -> str:
    return f"{keyword} (--{_FLAGS.get(keyword, keyword).replace('_', '-')})"
