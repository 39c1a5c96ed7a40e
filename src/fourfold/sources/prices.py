"""A table of costs in a file: a column of true classes, and a column named after each class for that decision."""

from fourfold.errors import InputError, quoted
from fourfold.inputs.classes import read_label
from fourfold.inputs.table import Categorical, Wanted
from fourfold.inputs.validation import check_keys
from fourfold.output import PathName
from fourfold.sources.files import open_table
from fourfold.sources.names import matching
from fourfold.sources.table import FileTable
from fourfold.types import Label


def read_price_table(path: PathName) -> dict[Label, dict[Label, float]]:
    """Read the cost of each decision (inner key) for each true class (outer key)."""
    with open_table(path) as table:
        truth, (codes, labels), decisions = _find_classes(table, path)
        if len(labels) < len(codes):
            raise InputError(f"The column {quoted(truth)} of {path} repeats a class. Give each true class one row.")
        wanted: list[Wanted] = [(name, "number") for name in decisions]
        (columns,) = table.chunks(wanted)
        return {
            labels[code]: {label: columns[each].values[row] for label, each in zip(labels, wanted, strict=True)}
            for row, code in enumerate(codes.tolist())
        }


def _find_classes(table: FileTable, path: PathName) -> tuple[str, Categorical, list[str]]:
    """The first column whose values all name other columns, its values, and the columns that they name."""
    for name in table.columns:
        try:
            (chunk,) = table.chunks([(name, "label")], alike=[name])
        except InputError:
            if name == table.columns[0]:
                raise
            continue  # a column of remarks, with missing values
        coded = check_keys(chunk[name, "label"])
        others = [column for column in table.columns if column != name]
        by_value = {read_label(column, coded.values): [column] for column in others}
        found = [by_value.get(label) or matching(str(label), others) for label in coded.values]
        if all(len(columns) == 1 for columns in found):
            return name, coded, [columns[0] for columns in found]
    raise InputError(
        f"{path} is not a table of costs. It needs a column of true classes, and a column named after each "
        "of them, as in the lines 'truth,cat,dog', 'cat,0,1' and 'dog,5,0'."
    )
