"""The options that say how to read the values of a job's columns. `check_batch` applies them to every batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from fourfold.errors import InputError, quoted
from fourfold.inputs.encoding import plain_label
from fourfold.keywords import option
from fourfold.types import Label


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """Checked options, each named after its keyword.

    `from_text` marks labels typed on a command line, which are text whatever the data holds.
    """

    missing: str = "refuse"
    ignore: tuple[Label, ...] = ()
    from_text: bool = False

    @property
    def drop_missing(self) -> bool:
        return self.missing == "drop"

    @property
    def labels(self) -> tuple[Label, ...]:
        """The labels that these options name, which a file reader must not take for missing values."""
        return self.ignore


AS_GIVEN = InputOptions()
INPUT_KEYWORDS = tuple(field.name for field in fields(InputOptions) if field.name != "from_text")


def parse_input_options(given: Mapping[str, Any], *, from_text: bool = False) -> InputOptions:
    """Check those of a call's keywords that are input options. None means that one was not given."""
    if not from_text and all(given.get(keyword) is None for keyword in INPUT_KEYWORDS):
        return AS_GIVEN
    if (missing := given.get("missing")) not in (None, "refuse", "drop"):
        raise InputError(
            f"{option('missing')} is {quoted(missing)}. Give 'drop', or leave it out to refuse missing values."
        )
    return InputOptions(
        missing=missing or "refuse",
        ignore=label_list("ignore", given.get("ignore")),
        from_text=from_text,
    )


def label_list(keyword: str, given: Any) -> tuple[Label, ...]:
    """The distinct labels of an option that takes one or several, as built-in types and in a fixed order."""
    if given is None:
        return ()
    given = given.tolist() if hasattr(given, "tolist") else given
    labels = list(map(plain_label, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))
    if None in labels:
        remedy = f"Give labels; {option('missing', 'drop')} leaves out rows with a missing value."
        raise InputError(f"{option(keyword)} is {quoted(given)}. {remedy}")
    return tuple(sorted(set(labels), key=repr))
