"""A table of costs in a file: the true class in the first column, then a column for each decision."""

from typing import Any

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Wanted
from fourfold.inputs.values import check_keys
from fourfold.output import PathName
from fourfold.sources.files import open_table
from fourfold.types import Label


def read_price_table(path: PathName) -> dict[Label, dict[str, Any]]:
    with open_table(path) as table:
        first, *decisions = table.columns
        wanted: list[Wanted] = [(first, "label"), *((name, "number") for name in decisions)]
        (columns,) = table.chunks(wanted)
        codes, labels = check_keys(columns[first, "label"])
        if len(labels) < len(codes):
            raise InputError(f"The column {quoted(first)} of {path} repeats a class. Give each true class one row.")
        return {
            labels[code]: {name: columns[name, "number"].values[row] for name in decisions}
            for row, code in enumerate(codes.tolist())
        }
