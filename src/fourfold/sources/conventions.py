"""Conventions for column names: those that mark the truth and the predictions, and those of a list's elements."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from fourfold.columns import OUTPUT_ROLES
from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.table import Categorical
from fourfold.keywords import flag_of, option
from fourfold.types import Label

_CONVENTIONAL = {
    "y_true": "y_true label labels target truth actual true_label ground_truth y_test y",
    "y_score": "y_score score scores prob proba probability y_prob y_proba pred_proba pred_prob",
    "y_pred": "y_pred prediction predictions pred predicted pred_label predicted_label y_hat",
}
# Models call their own answer "label" too, so it is not the truth beside a column with one of these names.
_TRUTH_LIKE = re.compile(
    r"(gold(en|standard)?|gt|(ground)?truth|true|actual|real|expected|ref(erence)?|human|manual|observed|"
    r"annotat(ed|ion)|target)(labels?|class|answer|category|value)?|answer|correct(answer|label|class)|labels?(gold|true|gt|ref|human)"
)
_PLACEHOLDER = "COLUMN"
_GRADE_NAMES = ("correct", "iscorrect", "exactmatch", "acc", "passed")

# Returns the values of a column, or None if they cannot be read.
Peek = Callable[[str], Categorical | None]


class UnclearColumns(InputError):
    """The column names allow no reading, or several.

    `suggestion` has, by keyword, each column that is certain and a placeholder for each that is not.
    """

    def __init__(self, message: str, suggestion: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.suggestion = dict(suggestion or {})

    def command(self, typed: Sequence[str]) -> str:
        """Return the words that the user typed and the suggested flags, quoted for a shell."""
        words = list(typed)
        for keyword, name in self.suggestion.items():
            words += [flag_of(keyword), name]
        return shlex.join(words)


def element_names(name: str, count: int) -> list[str]:
    """Name the columns of a list or a two-dimensional array: name[0], name[1], and so on."""
    return [name] if count == 1 else [f"{name}[{at}]" for at in range(count)]


def elements_of(name: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that hold the elements of the list `name`, in order.

    >>> elements_of("p", ["y", "p[0]", "p[1]"])
    ['p[0]', 'p[1]']
    """
    if name in columns:
        return []
    return [
        column
        for column in columns
        if column != whole_name(column) and whole_name(column).casefold() == name.casefold()
    ]


def members_of(name: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that hold the values of the object `name`, if it has several.

    >>> members_of("p", ["y", "p.cat", "p.dog"])
    ['p.cat', 'p.dog']
    """
    members = [column for column in columns if column.startswith(f"{name}.")]
    return members if len(members) > 1 else []


def guess_grades(columns: Sequence[str], peek: Peek) -> list[str]:
    """Return the columns of a log that say whether each answer was right: one, or one for each joined file.

    A column named "correct" may be the truth instead, so no other may look like a prediction of it.
    """

    def shares(name: str) -> set[Label] | None:
        own = peek(name)
        fits = own is not None and all(not isinstance(value, str) and 0 <= value <= 1 for value in own.values)
        return set(own.values) if own and fits else None

    found = [name for name in columns if plain_name(name.rpartition(".")[2]) in _GRADE_NAMES]
    if len({plain_name(name.rpartition(".")[2]) for name in found}) != 1 or _conventional("y_pred", columns):
        return []
    if not all((own := shares(name)) and own <= {0, 1} for name in found):
        return []
    may_be_truth = plain_name(found[0].rpartition(".")[2]) == "correct"
    return [] if may_be_truth and any(len(shares(name) or ()) > 1 for name in columns if name not in found) else found


def may_be_wanted(name: str, named: Collection[str] | None) -> bool:
    """Return whether a list could be found by convention, or by one of these names and patterns (None for any)."""
    if named is None or any(_conventional(keyword, [name]) for keyword in _CONVENTIONAL):
        return True
    patterns = [whole_name(each.strip()).casefold().replace("[", "[[]") for each in named]
    name = name.casefold()
    # In a join, a file's stem and a dot may come before the name.
    return any(
        fnmatchcase(each, pattern[start:])
        for pattern in patterns
        for start in (0, *(dot.end() for dot in re.finditer(r"\.", pattern)))
        for each in (name, f"{name}[0]")
    )


def guess_columns(columns: Sequence[str], given: Mapping[str, object], peek: Peek | None = None) -> dict[str, str]:
    """Choose columns by name for the roles that `given` leaves open: y_true, and y_score or y_pred or both.

    `given` maps keywords (y_true, y_score, by, ...) to a column, a list of columns or None. The columns it names
    are not taken again, and no prediction is chosen once any is given. Values, by `peek`, can only cause a refusal.

    >>> guess_columns(["id", "Label", "prob"], {})
    {'y_true': 'Label', 'y_score': 'prob'}
    >>> try:
    ...     guess_columns(["id", "final outcome", "score"], {})
    ... except UnclearColumns as unclear:
    ...     print(unclear.command(["fourfold", "report", "run 1.csv"]))
    fourfold report 'run 1.csv' --truth COLUMN --score score
    """
    named = {
        keyword: [str(name) for name in (value if isinstance(value, list | tuple) else [value])]
        for keyword, value in given.items()
        if value is not None
    }
    needs_truth = not (named.get("y_true") or named.get("correct"))
    needs_output = not any(named.get(role.keyword) for role in OUTPUT_ROLES)
    if not needs_truth and not needs_output:
        return {}
    wholes = list(dict.fromkeys(map(whole_name, columns)))
    taken = {whole_name(name.strip()).casefold() for names in named.values() for name in names}
    free = [column for column in wholes if column.casefold() not in taken]
    keywords = ["y_true"] * needs_truth + ["y_score", "y_pred"] * needs_output
    found = {keyword: names for keyword in keywords if (names := _conventional(keyword, free))}
    lacks_output = needs_output and found.keys() <= {"y_true"}
    if _is_label(found.get("y_true", [])) and "y_pred" not in found and not named.get("y_pred"):
        found["y_true"] += _rival_truths(found, free, peek)

    doubts = [f"{option(keyword)} could be any of {listed(names)}" for keyword, names in found.items() if names[1:]]
    chosen = {keyword: _PLACEHOLDER if names[1:] else names[0] for keyword, names in found.items()}
    if needs_truth and "y_true" not in found:
        doubts.append(f"no name marks the right answers ({option('y_true')})")
        chosen = {"y_true": _PLACEHOLDER, **chosen}
    if lacks_output:
        doubts.append(f"no name marks the predictions ({option('y_score')}, {option('y_pred')} or {option('y_proba')})")
        chosen["y_score"] = _PLACEHOLDER
    if {"y_score", "y_pred"} <= found.keys() and not plain_name(found["y_score"][0]).startswith("y"):
        doubts.append(f"{quoted(found['y_score'][0])} could be a score, or the confidence in {listed(found['y_pred'])}")
        del chosen["y_score"]
    if not doubts:
        return chosen
    # With no other column known to be the model's answer, "label" may be that, and a score its confidence.
    if "y_pred" not in found and any(_is_label([name]) for name in found.get("y_true", ())):
        chosen = dict.fromkeys(chosen, _PLACEHOLDER)
    message = f"Say which columns to use: {'; '.join(doubts)}. The columns are {listed(wholes, 30)}."
    if any(plain_name(column.rpartition(".")[2]) in _GRADE_NAMES for column in columns):
        message += f" A column that says whether each answer was right goes alone, as {option('correct')}."
    if any(re.fullmatch(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?", column, re.IGNORECASE) for column in columns):
        message += (
            f" These look like data. If there is no header, add {option('header', False)}: "
            "the columns are then 'column 1', 'column 2' and so on."
        )
    raise UnclearColumns(message, chosen)


def has_conventional_output(columns: Sequence[str]) -> bool:
    """Return whether any of these names marks a model's scores or predictions."""
    return any(_conventional(keyword, columns) for keyword in ("y_score", "y_pred"))


def _rival_truths(found: Mapping[str, Sequence[str]], free: Sequence[str], peek: Peek | None) -> list[str]:
    """Return the columns that could be the truth if the one named "label" is the model's own answer."""
    others = [name for name in free if not any(name in names for names in found.values())]
    if rivals := [name for name in others if _TRUTH_LIKE.fullmatch(plain_name(name))]:
        return rivals
    # A text pipeline writes "label" and "score", its confidence, which is never below an even share of the classes.
    if not others or peek is None or [plain_name(name) for name in found.get("y_score", ())] != ["score"]:
        return []
    scores = peek(found["y_score"][0])
    if not scores or not all(isinstance(score, int | float) and 0 < score <= 1 for score in scores.values):
        return []
    labels = peek(found["y_true"][0])
    if not labels or min(map(float, scores.values)) < 1 / max(len(labels.values), 2):
        return []
    classes = {str(label).casefold() for label in labels.values}
    return [name for name in others if (own := peek(name)) and classes == {str(each).casefold() for each in own.values}]


def _is_label(names: Sequence[str]) -> bool:
    return len(names) == 1 and plain_name(names[0]) in ("label", "labels")


def whole_name(column: str) -> str:
    """Return the name of the list that a column is an element of, or else the column's own name."""
    return re.sub(r"\[\d+\]$", "", column) if column.endswith("]") else column


def plain_name(name: str) -> str:
    """Return a name without its case, spaces and punctuation, as conventions compare it."""
    return re.sub(r"[\s_.-]", "", name.casefold())


def _conventional(keyword: str, columns: Sequence[str]) -> list[str]:
    known = set(map(plain_name, _CONVENTIONAL[keyword].split()))
    return [column for column in columns if plain_name(column) in known]
