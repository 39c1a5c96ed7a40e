"""The request: a call's arguments, parsed once into frozen records."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeVar

from fourfold.columns import ROLES
from fourfold.errors import InputError
from fourfold.evaluation.options import OPTION_NAMES, Options
from fourfold.inputs.options import INPUT_KEYWORDS
from fourfold.keywords import option
from fourfold.output import PathName
from fourfold.scale.memory import read_size
from fourfold.scale.spilling import Resources
from fourfold.sources.selection import Given, is_per_row
from fourfold.sources.spill import check_folder

Record = TypeVar("Record")


class Caller(NamedTuple):
    """What the command line adds to a call: the words typed, and a progress bar."""

    command: Sequence[str] = ()
    progress: Callable[[int, int | None], None] | None = None


@dataclass(frozen=True)
class FileOptions:
    """How to read files. None means that it was not given."""

    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    join: PathName | Sequence[PathName] | None = None
    on: str | None = None
    in_order: bool | None = None
    unmatched: Literal["refuse", "drop"] | None = None


@dataclass(frozen=True)
class Request:
    """What a call asks for. `columns` holds what was given for each role, and `data` the table, if there is one."""

    columns: Given
    data: Any
    options: Options
    files: FileOptions
    resources: Resources
    caller: Caller
    costs_path: str | None = None

    @property
    def from_text(self) -> bool:
        """Whether labels were typed on a command line, and so are text whatever the data holds."""
        return bool(self.caller.command)

    def row_keywords(self) -> Iterator[str]:
        """The keywords given that say which rows to read and how, `data` aside."""
        yield from (role.keyword for role in self.columns)
        yield from given_fields(self.files)
        yield from given_fields(self.resources)
        yield from (keyword for keyword in INPUT_KEYWORDS if getattr(self.options, keyword) is not None)


def parse_request(arguments: Mapping[str, Any], caller: Caller = Caller()) -> Request:  # noqa: B008
    """Sort a public call's arguments into records. Any that only that call takes are left to it."""
    given = {name: value for name, value in arguments.items() if value is not None}
    columns = {
        role: given.pop(role.keyword)
        for role in ROLES
        if role.keyword in given and (not role.or_number or is_per_row(given[role.keyword]))
    }
    options = Options(**{name: _off_device(given[name]) for name in OPTION_NAMES.intersection(given)})
    costs_path = None
    if isinstance(options.costs, str | os.PathLike):
        from fourfold.sources.prices import read_price_table

        costs_path = os.path.abspath(os.path.expanduser(options.costs))
        options = replace(options, costs=read_price_table(options.costs))
    if "memory_limit" in given:
        given["memory_limit"] = read_size(given["memory_limit"])
    check_folder(given.get("spill_dir"))
    files, resources = _record(FileOptions, given), _record(Resources, given)
    return Request(columns, given.get("data"), options, files, resources, caller, costs_path)


def given_fields(record: FileOptions | Resources) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if value is not None}


def refuse_idle(options: Options, names: Sequence[str], why: str) -> None:
    """Refuse options that would be silently ignored."""
    for name in sorted(options.to_dict().keys() & names):
        raise InputError(f"{option(name)} would change nothing, since {why}. Leave it out, or use evaluate.")


def _record(kind: type[Record], given: Mapping[str, Any]) -> Record:
    return kind(**{name: given[name] for name in given.keys() & kind.__annotations__})


def _off_device(value: Any) -> Any:
    """A tensor given as an option, such as the classes or a threshold, as Python's own numbers."""
    return value.tolist() if hasattr(value, "detach") else value
