"""Selecting a job's columns: which column of a table, or which array, fills each slot."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, NamedTuple

from fourfold.columns import BY_NAME, OUTPUT_ROLES, ColumnRole
from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.arrays import frame_columns, is_frame
from fourfold.inputs.batch import TRUTH, Batch, Excluded, Slot
from fourfold.inputs.bins import check_binned_columns, rule_for
from fourfold.inputs.checking import check_batch
from fourfold.inputs.containers import ANSWER_KEYS
from fourfold.inputs.options import AS_GIVEN, InputOptions
from fourfold.inputs.table import Column, Kind, Wanted
from fourfold.keywords import option
from fourfold.sources.conventions import elements_of, members_of, whole_name
from fourfold.types import ArrayLike

if TYPE_CHECKING:
    from fourfold.sources.labels import LabelType
    from fourfold.sources.table import FileTable

# What the user gave for each role: an array, a column's name, or several of either.
Given = Mapping[ColumnRole, ArrayLike]
# The outputs of each model, by its name. A single model's name is "".
Models = dict[str, dict[ColumnRole, ArrayLike]]
# Given for a role that takes any number of columns, it stands for all those that no other role has.
OTHER_COLUMNS = object()


class Named(NamedTuple):
    """Columns of the table. Several make a matrix, whose columns are named by the `keys` if there are any."""

    names: tuple[Any, ...]
    keys: tuple[int | str, ...] = ()


@dataclass(frozen=True)
class Selection:
    """For each slot, `Named` columns or the user's own array; and how their values are to be read.

    `declared_labels` are those that the user named, which a file reader must not take for missing values.
    """

    inputs: dict[Slot, Named | ArrayLike]
    options: InputOptions = AS_GIVEN
    declared_labels: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.options.bins:
            check_binned_columns(self.options.bins, [slot.name for slot in self.inputs if slot.role == "by"])

    def _kind(self, slot: Slot) -> Kind:
        if slot.role == "by" and rule_for(self.options.bins, slot.name):
            return "value"
        return "value" if slot.content == "values" else "label" if slot.kind.is_categorical else "number"

    @property
    def drop_missing(self) -> bool:
        return self.options.drop_missing

    @property
    def named(self) -> dict[Slot, tuple[Any, ...]]:
        """The names of the table's columns in each slot that has any."""
        return {slot: given.names for slot, given in self.inputs.items() if isinstance(given, Named)}

    @property
    def arrays(self) -> dict[Slot, ArrayLike]:
        """The inputs that are not columns of the table."""
        return {slot: given for slot, given in self.inputs.items() if not isinstance(given, Named)}

    @property
    def wanted(self) -> list[Wanted]:
        """The columns to read, each once."""
        return list(dict.fromkeys((name, self._kind(slot)) for slot, names in self.named.items() for name in names))

    @property
    def widths(self) -> dict[Slot, int]:
        """How many columns each slot has, as far as can be told without reading them."""
        return {slot: _width(given) for slot, given in self.inputs.items()}

    @property
    def description(self) -> dict[str, str]:
        """The columns behind each keyword, as a report lists them."""
        shown: dict[str, list[str]] = {}
        for slot, names in self.named.items():
            own = names if len(names) < 4 else (names[0], "...", names[-1])
            shown.setdefault(slot.keyword, []).extend(map(str, own))
        return {keyword: ", ".join(each) for keyword, each in shown.items()}

    def with_arrays(self, arrays: Mapping[Slot, ArrayLike]) -> "Selection":
        return replace(self, inputs={**self.inputs, **arrays})

    def refuse_arrays(self, why: str) -> None:
        """Refuse arrays beside a table that is read in parts, since they cannot be cut to match."""
        for slot in self.arrays:
            raise InputError(f"{array_name(slot)} is an array, and {why}. Put it in the table as a column.")

    def columns(self, chunk: Mapping[Wanted, Column]) -> dict[Slot, Column]:
        """Each slot's values, given those of the wanted columns."""
        columns = {}
        for slot, given in self.inputs.items():
            if not isinstance(given, Named):
                columns[slot] = Column(array_name(slot), given)
                continue
            own = {name: chunk[name, self._kind(slot)] for name in given.names}
            first = own[given.names[0]]
            if len(own) == 1:
                columns[slot] = first._replace(name=f"Column {quoted(first.name)}")
            else:
                name = f"{option(slot.keyword)} ({listed(given.names, 3)})"
                values = dict(zip(given.keys or own, (each.values for each in own.values()), strict=True))
                columns[slot] = Column(name, values, first.place)
        return columns

    def check(self, columns: Mapping[Slot, Column]) -> Batch:
        """Validate the values. Every way in for a job's rows ends here."""
        return check_batch(columns, self.options)

    def batches(
        self, table: "FileTable", rows: int | None = None, share_of: "Mapping[str, LabelType] | None" = None
    ) -> Iterator[Batch]:
        """The table as checked batches of at most so many rows."""
        required = {name for slot, own in self.named.items() if not slot.kind.allows_missing for name in own}
        options, labelled = self.options, [slot for slot in self.named if slot.content == "labels"]
        if options.relabels:  # which may remove the words that make a column text, or give an empty cell a meaning
            required -= {name for slot in labelled for name in self.named[slot]}
            options, labelled = replace(options, from_file=True), [slot for slot in labelled if slot == TRUTH]
        chunks = table.chunks(
            self.wanted,
            drop_missing=self.drop_missing,
            optional=[name for name, _ in self.wanted if name not in required],
            rows=rows,
            alike=[name for slot in labelled if slot.role != "correct" for name in self.named[slot]],
            share_of=share_of,
            labels=self.declared_labels,
        )
        yield from map(replace(self, options=options).check, map(self.columns, chunks))
        if options.label_separator and table.empty_row and len(table.columns) == len(self.wanted):
            raise InputError(
                f"{table.empty_row} has only empty cells, so it could be padding or a row without tags. "
                "Delete such rows, or add a column such as an id to keep them."
            )

    def unmatched_in(self, table: "FileTable") -> Excluded:
        """After reading a join: its rows that have a truth and no match, which the model left unanswered."""
        names = self.named.get(TRUTH) if table.reading.unmatched else None
        return Excluded(unanswered=table.unmatched_beside(names[0]) if names else 0)


def array_name(slot: Slot) -> str:
    """What a message calls an array: its keyword, with the model's or the segment column's name."""
    return f"{slot.keyword}[{slot.name!r}]" if slot.name not in ("", slot.keyword) else slot.keyword


def is_per_row(given: object) -> bool:
    """Whether this is a column or an array, and not one number."""
    return isinstance(given, str) or (hasattr(given, "__len__") and getattr(given, "ndim", 1) > 0)


def one_model(given: Given) -> Models:
    return {"": {role: given[role] for role in OUTPUT_ROLES if role in given}}


def many_models(given: Given) -> Models:
    """Split mappings of names to outputs, frames with a column for each model, or lists of columns or arrays.

    None in a mapping means that the model has no such output.
    """
    models: Models = {}
    for role, outputs in one_model(given)[""].items():
        if is_frame(outputs):
            outputs = frame_columns(outputs)
        if role.name == "confidence" and models and isinstance(outputs, list | tuple):
            if len(outputs) != len(models):
                raise InputError(f"Give one {option(role.keyword)} for each of the {len(models)} models, in order.")
            outputs = dict(zip(models, outputs, strict=True))  # in the order of the predictions
        if isinstance(outputs, list | tuple) and all(map(is_per_row, outputs)):
            names = [each if isinstance(each, str) else f"model {index}" for index, each in enumerate(outputs, 1)]
            outputs = {name + " (again)" * names[:at].count(name): outputs[at] for at, name in enumerate(names)}
        if not isinstance(outputs, Mapping):
            raise InputError(f"Give {role.keyword} for each model, as in {role.keyword}={{'old': a, 'new': b}}.")
        for name, own in outputs.items():
            models.setdefault(str(name), {}).update({} if own is None else {role: own})
    return models


def in_each_file(given: ArrayLike, columns: Sequence[str]) -> ArrayLike:
    """If one name was given and both joined files have that column, the column of each. Otherwise what was given."""
    names, wholes = column_names_in(given) or (), dict.fromkeys(map(whole_name, columns))
    if len(names) != 1 or names[0].casefold() in map(str.casefold, wholes):
        return given
    found = [name for name in wholes if name.casefold().endswith(f".{names[0].casefold()}")]
    return found if len(found) == 2 else given


def baseline_and_model(baseline: ArrayLike, given: Given) -> Models:
    """A gate's two models. The baseline's outputs are of the same kind as the model's."""
    own = one_model(given)[""]
    if not own:
        return {"": own}
    if len(own) > 1:
        raise InputError(f"With a baseline, give the model's outputs one way: as {_output_options()}.")
    ((role, outputs),) = own.items()
    named = isinstance(baseline, str) and isinstance(outputs, str) and baseline != outputs
    return {baseline if named else "baseline": {role: baseline}, outputs if named else "model": own}


def fill_slots(
    given: Given, models: Models, columns: Sequence[Any] = (), resolve: Callable[[str], Any] | None = None
) -> dict[Slot, Named | ArrayLike]:
    """Put each input in its slot. `resolve` finds one of the table's `columns` by name; None without a table."""

    def located(values: ArrayLike) -> Named | ArrayLike:
        if resolve is None or (names := column_names_in(values)) is None:
            return values
        found = tuple(column for name in names for column in _matching(name, columns) or [resolve(name)])
        if len(set(found)) < len(found):
            raise InputError(f"A column is named twice in {listed(names)}. Name each once.")
        return Named(found, _inner_keys(names[0], found) if len(names) == 1 else ())

    _check_truth(given)
    if not models or not all(models.values()):
        raise InputError(f"The model's outputs are missing. Pass {_output_options()}.")
    slots = {Slot(role.name): located(values) for role, values in given.items() if role.scope == "job"}
    for name, outputs in models.items():
        if len(numeric := [option(role.keyword) for role in outputs if not role.is_categorical]) > 1:
            raise InputError(f"Give either {numeric[0]} or {numeric[1]}, not both.")
        if BY_NAME["confidence"] in outputs and BY_NAME["pred"] not in outputs:
            raise InputError(f"{option('y_confidence')} goes with predicted labels. Add {option('y_pred')}.")
        for role, values in outputs.items():
            slots |= _output_slots(Slot(role.name, name), located(values), alone=len(outputs) == 1)
    for role, values in given.items():
        if values is OTHER_COLUMNS:
            used = {name for each in slots.values() if isinstance(each, Named) for name in each.names}
            if not (others := [name for name in columns if name not in used]):
                raise InputError(f"There are no other columns to search. Pass some as {option(role.keyword)}.")
            slots |= {Slot(role.name, str(name)): Named((name,)) for name in others}
        elif role.scope == "many":
            slots |= {Slot(role.name, name): each for name, each in _by_name(role, located(values)).items()}
    return slots


def _check_truth(given: Given) -> None:
    """There must be a truth, or else only whether each answer was right."""
    if BY_NAME["correct"] in given:
        for role in (role for role in (BY_NAME["truth"], *OUTPUT_ROLES) if role in given and role.name != "correct"):
            raise InputError(f"{option('correct')} replaces the truth and outputs. Leave out {option(role.keyword)}.")
    elif BY_NAME["truth"] not in given:
        raise InputError(
            f"The right answers are missing. Pass them as {option('y_true')}, or whether each answer was right as "
            f"{option('correct')}."
        )


def _output_slots(slot: Slot, given: Named | ArrayLike, *, alone: bool) -> dict[Slot, Named | ArrayLike]:
    """The slot of one output, or two for the label and the score that a file holds of a pipeline's answer."""
    if not (alone and isinstance(given, Named) and set(given.keys) == ANSWER_KEYS):
        return {slot: given}
    roles = {"label": "pred", "score": "confidence"}
    return {Slot(roles[str(key)], slot.name): Named((name,)) for name, key in zip(*given, strict=True)}


def _inner_keys(whole: str, found: Sequence[Any]) -> tuple[int | str, ...]:
    """If the columns are the parts of one list or object, their positions or their keys in it."""
    if list(found) == elements_of(whole, list(map(str, found))):
        return tuple(range(len(found)))
    members = members_of(whole, list(map(str, found)))
    return tuple(name[len(whole) + 1 :] for name in members) if list(found) == members else ()


def column_names_in(given: ArrayLike) -> Sequence[str] | None:
    """The names, if this is one text or a list of them."""
    names = [given] if isinstance(given, str) else given
    return names if isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names) else None


def _output_options() -> str:
    *others, last = (option(role.keyword) for role in OUTPUT_ROLES if role.name not in ("confidence", "correct"))
    return f"{', '.join(others)} or {last}"


def _width(given: Named | ArrayLike) -> int:
    if isinstance(given, Named):
        return len(given.names)
    return int(given.shape[1]) if getattr(given, "ndim", 1) == 2 else 1


def _matching(pattern: str, columns: Sequence[Any]) -> list[Any]:
    """The columns that a pattern such as p_*, or the name of a list or object, stands for, unless it names one."""
    if pattern in columns:
        return []
    if not {"*", "?"} & set(pattern):
        names = [column for column in columns if isinstance(column, str)]
        return elements_of(pattern, names) or members_of(pattern, names)
    return [column for column in columns if fnmatchcase(str(column).casefold(), pattern.casefold().replace("[", "[[]"))]


def _by_name(role: ColumnRole, given: Named | ArrayLike) -> dict[str, Named | ArrayLike]:
    """Split what was given for a role that takes any number of columns."""
    if isinstance(given, Named):
        return {str(name): Named((name,)) for name in given.names}
    if is_frame(given):
        given = frame_columns(given)
    elif role.content == "values" and getattr(given, "ndim", 1) == 2:
        given = {f"column {index + 1}": given[:, index] for index in range(given.shape[1])}
    elif isinstance(given, list | tuple) and given and all(is_per_row(e) and not isinstance(e, str) for e in given):
        given = {_series_name(each) or f"{role.keyword} {index}": each for index, each in enumerate(given, 1)}
    if not isinstance(given, Mapping):
        given = {_series_name(given) or role.keyword: given}
    return {str(name): values for name, values in given.items()}


def _series_name(values: ArrayLike) -> object:
    """A Dask array has a name too, but it is a hash."""
    return None if hasattr(values, "numblocks") else getattr(values, "name", None)
