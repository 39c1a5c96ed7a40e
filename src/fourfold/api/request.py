"""Which column or array plays which role in a job."""

from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from fourfold.api.options import is_per_row
from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.arrays import frame_columns, is_frame
from fourfold.inputs.batch import Part, Slot
from fourfold.inputs.table import Column, Kind, Wanted

OUTPUTS: dict[str, Part] = {"y_pred": "pred", "y_score": "score", "y_proba": "proba"}
_SHARED: dict[str, Part] = {"y_true": "truth", "sample_weight": "weight", "count": "count", "cluster": "cluster"}
_LABEL_PARTS = ("truth", "pred", "cluster", "by")

# For each model's name, what was given as its y_pred, y_score or y_proba.
Models = dict[str, dict[str, Any]]


class Named(NamedTuple):
    """Columns of the table. Several make a matrix."""

    names: tuple[Any, ...]


class Request(NamedTuple):
    """For each role, its keyword and either `Named` columns or the user's own array."""

    inputs: dict[Slot, tuple[str, Any]]

    @property
    def wanted(self) -> list[Wanted]:
        named = ((slot, given.names) for slot, (_, given) in self.inputs.items() if isinstance(given, Named))
        return list(dict.fromkeys((name, _kind(slot)) for slot, names in named for name in names))

    @property
    def arrays(self) -> dict[Slot, Any]:
        """The inputs that are not columns of the table."""
        return {slot: given for slot, (_, given) in self.inputs.items() if not isinstance(given, Named)}

    @property
    def widths(self) -> dict[Slot, int]:
        """How many columns each role has, as far as can be told without reading them."""
        return {
            slot: len(given.names)
            if isinstance(given, Named)
            else given.shape[1]
            if getattr(given, "ndim", 1) == 2
            else 1
            for slot, (_, given) in self.inputs.items()
        }

    @property
    def compared(self) -> list[str]:
        """The columns whose labels are matched against each other."""
        own = (given for slot, (_, given) in self.inputs.items() if slot.role in ("truth", "pred"))
        return [name for given in own if isinstance(given, Named) for name in given.names]

    @property
    def names(self) -> dict[str, str]:
        """The columns behind each keyword, in words."""
        names: dict[str, list[str]] = {}
        for keyword, given in self.inputs.values():
            if isinstance(given, Named):
                shown = given.names if len(given.names) < 4 else (given.names[0], "...", given.names[-1])
                names.setdefault(keyword, []).extend(map(str, shown))
        return {keyword: ", ".join(each) for keyword, each in names.items()}

    def columns(self, chunk: Mapping[Wanted, Column]) -> dict[Slot, Column]:
        """Each role's values, given those of the wanted columns."""
        columns = {}
        for slot, (keyword, given) in self.inputs.items():
            if not isinstance(given, Named):
                columns[slot] = Column(
                    f"{keyword}[{slot.name!r}]" if slot.name and slot.name != keyword else keyword, given
                )
                continue
            own = [chunk[name, _kind(slot)] for name in given.names]
            values = (
                own[0].values
                if len(own) == 1
                else {name: each.values for name, each in zip(given.names, own, strict=True)}
            )
            name = f"Column {quoted(own[0].name)}" if len(own) == 1 else f"{keyword} ({listed(given.names, 3)})"
            columns[slot] = Column(name, values, own[0].place)
        return columns


def _kind(slot: Slot) -> Kind:
    return "label" if slot.role in _LABEL_PARTS else "number"


def one_model(options: Mapping[str, Any]) -> Models:
    return {"": {keyword: options[keyword] for keyword in OUTPUTS if options.get(keyword) is not None}}


def many_models(options: Mapping[str, Any]) -> Models:
    """From mappings of names to outputs, frames with a column a model, or lists of columns or arrays."""
    models: Models = {}
    for keyword, given in one_model(options)[""].items():
        if is_frame(given):
            given = frame_columns(given)
        if isinstance(given, list | tuple) and all(is_per_row(each) for each in given):
            names = [each if isinstance(each, str) else f"model {index}" for index, each in enumerate(given, 1)]
            given = {name + " (again)" * names[:index].count(name): given[index] for index, name in enumerate(names)}
        if not isinstance(given, Mapping):
            raise InputError(f"Give {keyword} for each model, as in {keyword}={{'old': a, 'new': b}}.")
        for name, outputs in given.items():
            models.setdefault(str(name), {})[keyword] = outputs
    return models


def make_request(
    options: Mapping[str, Any], models: Models, columns: Sequence[Any] = (), resolve: Callable[[str], Any] | None = None
) -> Request:
    """`resolve` finds a column of the table by what the user called it; None if there is no table."""

    def located(given: Any) -> Any:
        names = [given] if isinstance(given, str) else given
        if (
            resolve is None
            or not isinstance(names, list | tuple)
            or not names
            or not all(isinstance(n, str) for n in names)
        ):
            return given
        found = tuple(column for name in names for column in _matching(name, columns) or [resolve(name)])
        if len(set(found)) < len(found):
            raise InputError(f"A column is named twice in {listed(names)}. Name each once.")
        return Named(found)

    if options.get("y_true") is None:
        raise InputError("The right answers are missing. Pass them as y_true.")
    inputs = {Slot(part): (key, located(options[key])) for key, part in _SHARED.items() if options.get(key) is not None}
    if not all(models.values()) or not models:
        raise InputError("The model's outputs are missing. Pass y_pred, y_score or y_proba.")
    for name, outputs in models.items():
        if {"y_score", "y_proba"} <= outputs.keys():
            raise InputError("Give either y_score (--score) or y_proba (--proba), not both.")
        inputs |= {Slot(OUTPUTS[keyword], name): (keyword, located(given)) for keyword, given in outputs.items()}
    for price in ("cost_fp", "cost_fn"):
        if is_per_row(options.get(price)):
            inputs[Slot(price)] = price, located(options[price])
    inputs |= {Slot("by", name): ("by", given) for name, given in _segment_columns(located(options.get("by"))).items()}
    return Request(inputs)


def _matching(pattern: str, columns: Sequence[Any]) -> list[Any]:
    """The columns that a pattern such as p_* stands for, unless one has that very name."""
    if pattern in columns or not {"*", "?"} & set(pattern):
        return []
    return [column for column in columns if fnmatchcase(str(column).casefold(), pattern.casefold().replace("[", "[[]"))]


def _segment_columns(by: Any) -> dict[str, Any]:
    if by is None:
        return {}
    if isinstance(by, Named):
        return {str(name): Named((name,)) for name in by.names}
    if is_frame(by):
        by = frame_columns(by)
    elif (
        isinstance(by, list | tuple)
        and by
        and all(hasattr(each, "__len__") and not isinstance(each, str) for each in by)
    ):
        by = {_series_name(each) or f"by {index}": each for index, each in enumerate(by, 1)}
    if not isinstance(by, Mapping):
        by = {_series_name(by) or "by": by}
    return {str(name): values for name, values in by.items()}


def _series_name(values: Any) -> Any:
    """A Dask array has a name too, but it is a hash."""
    return None if hasattr(values, "numblocks") else getattr(values, "name", None)
