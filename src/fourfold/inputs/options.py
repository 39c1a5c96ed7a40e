"""The options that say how to read the values of a job's columns. `check_batch` applies them to every batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Literal, NamedTuple, get_args

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.bins import Bins, parse_bins
from fourfold.inputs.encoding import plain_label
from fourfold.keywords import option
from fourfold.types import Label

Task = Literal["binary", "multiclass", "multilabel"]


class Layout(NamedTuple):
    """The form in which a batch's tensors came, which tells an accumulator how to read the next.

    `nested` labels were flattened, along with their axis of classes if they were `indicators`. `numbered` says that
    the clusters are the positions on the first axis. `class_axis` is the axis that held the outputs' classes, and
    `classes` how many it had, if they were reduced to predictions.
    """

    nested: bool = False
    indicators: bool = False
    numbered: bool = False
    class_axis: int | None = None
    classes: int | None = None


FLAT = Layout()


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """Checked options, each named after its keyword.

    `from_text` marks labels typed on a command line, which are text whatever the data holds. `earlier` is the
    layout of an accumulator's earlier batches, which settles shapes that have two readings by chance.
    `from_file` marks label columns that a file reader typed apart, which are to be given one type after relabelling.
    `raw_ids` leaves whole-number ids of clusters and groups as they are, for rows that will be regrouped by them.
    """

    missing: str = "refuse"
    ignore: tuple[Label, ...] = ()
    task: Task | None = None
    class_axis: int | None = None
    bins: Bins = field(default_factory=dict)
    recode: tuple[tuple[Label, Label], ...] = ()
    label_separator: str | None = None
    abstain: tuple[Label, ...] = ()
    from_text: bool = False
    from_file: bool = False
    raw_ids: bool = False
    earlier: Layout = FLAT

    @property
    def relabels(self) -> bool:
        """Whether labels are changed as they are read."""
        return bool(self.recode or self.label_separator or self.abstain)

    @property
    def drop_missing(self) -> bool:
        return self.missing == "drop"

    @property
    def keeps_outputs(self) -> bool:
        """Whether these options only shape and choose the rows, and leave the meaning of the outputs as it is."""
        return not (self.relabels or self.from_text or self.from_file)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The labels that these options name, which a file reader must not take for missing values."""
        return (*self.ignore, *dict(self.recode), *filter(None, self.abstain))


AS_GIVEN = InputOptions()
INPUT_KEYWORDS = tuple(
    each.name for each in fields(InputOptions) if each.name not in ("from_text", "from_file", "raw_ids", "earlier")
)


def parse_input_options(given: Mapping[str, Any], *, from_text: bool = False) -> InputOptions:
    """Check those of a call's keywords that are input options. None means that one was not given."""
    if not from_text and all(given.get(keyword) is None for keyword in INPUT_KEYWORDS):
        return AS_GIVEN
    if (missing := given.get("missing")) not in (None, "refuse", "drop"):
        raise InputError(
            f"{option('missing')} is {quoted(missing)}. Give 'drop', or leave it out to refuse missing values."
        )
    if (task := given.get("task")) not in (None, *get_args(Task)):
        raise InputError(f"{option('task')} is {quoted(task)}. Give one of {listed(get_args(Task))}.")
    if not isinstance(axis := given.get("class_axis"), Integral | None) or isinstance(axis, bool):
        raise InputError(f"class_axis is {quoted(axis)}. Give the number of an axis, such as 1 or -1.")
    return InputOptions(
        missing=missing or "refuse",
        ignore=label_list("ignore", given.get("ignore")),
        task=task,
        class_axis=None if axis is None else int(axis),
        bins=parse_bins(given.get("bins")),
        recode=label_pairs(given.get("recode")),
        label_separator=_separator(given.get("label_separator")),
        abstain=abstentions(given.get("abstain")),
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


def abstentions(given: Any) -> tuple[Label, ...]:
    """The labels that are no answer. None or NaN among them becomes '', which stands for a missing prediction."""
    several = given if isinstance(given, list | tuple | set) else [given] if isinstance(given, float) else None
    return label_list(
        "abstain", given if several is None else ["" if plain_label(each) is None else each for each in several]
    )


def label_pairs(given: Any) -> tuple[tuple[Label, Label], ...]:
    """The old and the new label of each renaming, as built-in types and in a fixed order."""
    if given is None:
        return ()
    pairs = list(given.items()) if hasattr(given, "items") else given
    if isinstance(pairs, list | tuple) and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        renames = {plain_label(old): plain_label(new) for old, new in pairs}
        if len(renames) == len(pairs) and None not in (*renames, *renames.values()):
            return tuple(sorted(renames.items(), key=repr))
    example = option("recode", {"Yes": "yes"})
    raise InputError(f"{option('recode')} is {quoted(given)}. Give each old label one new label, as in {example}.")


def _separator(given: object) -> str | None:
    if given is None or (isinstance(given, str) and given):
        return given
    raise InputError(f"{option('label_separator')} is {quoted(given)}. Give the text between labels, such as '|'.")
