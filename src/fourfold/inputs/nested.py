"""Flattening nested labels, such as sequences of tokens and segmentation masks, to a row for each position.

An item is one entry of the first axis: a sentence or an image. Its rows are not independent, so it is a cluster.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain, pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.arrays import UnevenRows, is_frame, library_of, to_numpy, to_plain
from fourfold.inputs.encoding import code_type, encode
from fourfold.inputs.options import InputOptions
from fourfold.inputs.table import Categorical, Column, Matrix, array_of
from fourfold.keywords import option
from fourfold.types import Array, ArrayLike

Shape = tuple[int, ...]
# Channels first, as PyTorch has them, or channels last.
_USUAL_CLASS_AXES = (1, -1)


class Nesting(NamedTuple):
    """How the truth is nested.

    Each of its `blocks` holds items of one shape: all of them, or, if they differ, one. `positions` gives each
    block's shape without the axis of classes that the truth has if it holds `indicators`.
    """

    truth: Column
    blocks: list[Array]
    positions: list[Shape]
    options: InputOptions
    indicators: bool = False

    @property
    def sizes(self) -> Array:
        """The number of rows in each item."""
        return np.repeat([prod(shape[1:]) for shape in self.positions], [shape[0] for shape in self.positions])

    def flattened(self, column: Column, *, has_classes: bool) -> tuple[Column, int | None]:
        """A column with a row for each position, and which axis held its classes, if it `has_classes`."""
        blocks = self.blocks if column is self.truth else _blocks(column, ragged=len(self.blocks) > 1)
        if len(blocks) != len(self.blocks):
            items = sum(map(len, blocks))
            raise InputError(
                f"{self.truth.name} has {len(self.sizes)} items but {column.name} has {items}. Give as many."
            )
        filled = [
            (block, shape) for block, shape in zip(blocks, self.positions, strict=True) if block.size or prod(shape)
        ]
        if not filled:
            return column.holding(np.empty(0)), None
        shapes = [(block.shape, shape) for block, shape in filled]
        axis = find_class_axis(column.name, shapes, self.options, has_classes=has_classes)
        rows = [
            block.ravel() if axis is None else np.moveaxis(block, axis, -1).reshape(-1, block.shape[axis])
            for block, _ in filled
        ]
        return Column(column.name, _joined(rows, column.name), self.place), axis

    def is_by_item(self, column: Column) -> bool:
        """Whether the column has one value for each item, and not for each position."""
        shape = shape_of(column.values)
        return _squeezed(shape) == (len(self.sizes),) and (len(shape) == 1 or len(self.blocks) == 1)

    def place(self, row: int) -> str:
        sizes = self.sizes
        item = int(sizes.cumsum().searchsorted(row, "right"))
        within = np.unravel_index(row - int(sizes[:item].sum()), self.positions[item % len(self.positions)][1:])
        return f"position {[item, *map(int, within)]} (counting from 0)"


def shape_of(values: ArrayLike) -> Shape:
    """The shape of an array or a tensor, or that of nested lists as far as their first entries show it."""
    if isinstance(values, Categorical | Matrix):
        return tuple(array_of(values).shape)
    if isinstance(values, list | tuple):
        first = next(
            (each for each in values if not isinstance(each, list | tuple) or each), values[0] if values else 0
        )
        return len(values), *shape_of(first)
    shape = tuple(getattr(values, "shape", ()))
    if len(shape) > 1 or isinstance(values, str | bytes | Mapping | Set) or not hasattr(values, "__len__"):
        return shape
    if hasattr(values, "__array__") and not shape and hasattr(values, "ndim"):  # a scalar of an array library
        return shape
    return len(values), *(shape_of(first) if (first := _first_cell(values)) is not None else ())


def _first_cell(values: ArrayLike) -> ArrayLike:
    """The first cell of a column, if its cells may be lists."""
    if getattr(getattr(values, "dtype", None), "kind", "O") != "O" or hasattr(values, "detach") or not len(values):
        return None
    first: ArrayLike = (
        values.iloc[0] if hasattr(values, "iloc") else values[0] if hasattr(values, "__getitem__") else None
    )
    return first.as_py() if hasattr(first, "as_py") else first


def find_nesting(truth: Column, outputs: Sequence[Column], options: InputOptions) -> Nesting | None:
    """How to flatten the truth, or None if its entries are rows already."""
    values, task, earlier = truth.values, options.task, options.earlier
    if isinstance(values, Categorical | Matrix) or len(shape := shape_of(values)) < 2:
        return None
    if is_frame(values) or library_of(values) == "scipy":
        return None
    deeper = any(len(shape_of(each.values)) > len(shape) for each in outputs)
    settled = earlier.nested and not earlier.indicators
    one_label = settled or task in ("binary", "multiclass")
    if len(shape) == 2 and (task == "multilabel" or not (deeper or one_label or options.ignore)):
        return None
    blocks = _blocks(truth)
    if len(blocks) == 1 and blocks[0].shape[1:] == (1,) and not (deeper or settled):  # a column of labels
        return None
    axis = None
    if not settled and all(shape_of(each.values) == shape for each in outputs):
        axis = _axis_of_indicators(truth.name, blocks, options)
    if axis is None:
        return Nesting(truth, blocks, [block.shape for block in blocks], options)
    if len(shape) == 2:
        return None
    positions = [_without(block.shape, axis) for block in blocks]
    return Nesting(truth, blocks, positions, replace(options, class_axis=axis), indicators=True)


def _axis_of_indicators(name: str, blocks: Sequence[Array], options: InputOptions) -> int | None:
    """In a truth of the outputs' own shape, the axis with a 0 or 1 for each class; None if every entry is a label."""
    shape, task = blocks[0].shape, options.task
    if task != "multilabel" and not all(_holds_flags(block, options) for block in blocks):
        return None
    if (axis := options.class_axis) is not None:
        return _checked_axis(name, shape, axis)
    # Under task='binary', rows that each hold one 1 are one-hot only if they have two entries.
    one_hot = {
        axis % len(shape): axis
        for axis in _USUAL_CLASS_AXES
        if (shape[axis] == 2 or (shape[axis] > 2 and task != "binary"))
        and all((block.sum(axis) == 1).all() and block.min() == 0 for block in blocks)
    }
    if len(one_hot) == 1 and len(blocks) == 1:
        return one_hot.popitem()[1]
    has_one_channel = shape[-1] == 1 or (len(shape) > 3 and shape[1] == 1)
    if task != "multilabel" and (task is not None or has_one_channel):
        return None
    raise InputError(
        f"{name} has shape {shape} and holds 0 and 1, which could be a label at each position or several labels along "
        f"one axis. Say {option('task', 'binary')} or {option('task', 'multiclass')} for the first, or name that axis "
        f"with {option('class_axis')}."
    )


def find_class_axis(
    name: str, shapes: Sequence[tuple[Shape, Shape]], options: InputOptions, *, has_classes: bool
) -> int | None:
    """The axis of a column that holds its classes, or None if it has a value for each position.

    `shapes` has each block's shape, beside that of the truth's positions there.
    """

    def misfit(axis: int | None) -> tuple[Shape, Shape] | None:
        for own, truth in dict.fromkeys(shapes):
            if _squeezed(own if axis is None else _without(own, axis)) != _squeezed(truth):
                return own, truth
        return None

    if (wrong := misfit(None)) is None:
        return None
    shape, truth = wrong
    if has_classes and len(shape) > 1:
        axes = _USUAL_CLASS_AXES if options.class_axis is None else [_checked_axis(name, shape, options.class_axis)]
        fitting = {axis % len(shape): axis for axis in axes if misfit(axis) is None}
        if len(fitting) == 1:
            return fitting.popitem()[1]
        if fitting and options.earlier.class_axis is not None:
            return options.earlier.class_axis
        if fitting:
            raise InputError(
                f"{name} has shape {shape}, so its classes could lie along the second axis or the last. "
                f"Say which with {option('class_axis', 1)} or {option('class_axis', -1)}."
            )
    if len(shapes) > 1:
        name, shape, truth = f"An item of {name}", shape[1:], truth[1:]
    more = f", with one more axis for the classes (see {option('class_axis')})" if has_classes else ""
    raise InputError(f"{name} has shape {shape}, but the truth has {truth}. Give a value for each position{more}.")


def with_classes_last(column: Column, class_axis: int) -> Column:
    """A matrix of flat rows, turned if its classes run down it."""
    shape = shape_of(column.values)
    if len(shape) != 2 or _checked_axis(column.name, shape, class_axis) % 2:
        return column
    return column.holding(to_numpy(column.values, column.name).T)


def repeated(column: Column, sizes: Array, *, as_keys: bool) -> Column:
    """A column with a value for each item, as one with that value in each of the item's rows."""
    given = column.values if len(shape_of(column.values)) == 1 else to_numpy(column.values, column.name).ravel()
    values, nulls = to_plain(given, column.name)
    array = values.decoded() if isinstance(values, Categorical) else array_of(values)
    if nulls is not None and nulls.any():
        array = np.where(nulls, None, array.astype(object))  # type: ignore[call-overload]
    coded = encode(array) if as_keys else None
    rows = array.repeat(sizes) if coded is None else Categorical(coded.codes.repeat(sizes), coded.values)
    return Column(column.name, rows, _item_of(sizes))


def numbered_items(sizes: Array) -> Column:
    """A column of clusters, in which each item has its own number."""
    codes = np.arange(len(sizes), dtype=code_type(max(len(sizes), 1))).repeat(sizes)
    return Column("the first axis", Categorical(codes, range(len(sizes))))


def _item_of(sizes: Array) -> Callable[[int], str]:
    return lambda row: f"item {sizes.cumsum().searchsorted(row, 'right')} (counting from 0)"


def _blocks(column: Column, *, ragged: bool | None = None) -> list[Array]:
    """The column as one array, or as an array for each item if it is `ragged`; None lets the values tell."""
    values, name = column.values, column.name
    if not shape_of(values):
        return [to_numpy(values, name).ravel()]
    if len(getattr(values, "shape", ())) < 2 and not isinstance(values, list):
        values = values.to_pylist() if library_of(values) == "pyarrow" else list(values)
    if not ragged:
        try:
            return [values if isinstance(values, np.ma.MaskedArray) else to_numpy(values, name)]
        except UnevenRows:
            if ragged is not None:
                raise
    if set(map(type, values)) == {list}:  # sentences, which are converted faster together
        with suppress(UnevenRows):
            joined, ends = (
                to_numpy(list(chain.from_iterable(values)), name)[None],
                accumulate(map(len, values), initial=0),
            )
            return [joined[:, start:end] for start, end in pairwise(ends)]
    return [
        (each if isinstance(each, np.ndarray) else to_numpy(each, f"{name}[{at}]"))[None]
        for at, each in enumerate(values)
    ]


def _joined(rows: Sequence[Array], name: str) -> Array:
    if len(rows) == 1:
        return rows[0]
    if len({each.shape[1:] for each in rows}) > 1:
        raise InputError(f"The items of {name} differ in their number of classes. Give each as many.")
    if len({kind.kind in "US" for kind in {each.dtype for each in rows}}) > 1:  # NumPy would write the numbers as text
        rows = [each.astype(object) for each in rows]
    joined: Array = (np.ma if np.ma.MaskedArray in map(type, rows) else np).concatenate(rows)
    return joined


def _holds_flags(block: Array, options: InputOptions) -> bool:
    """Whether it holds only 0 and 1, besides the labels to ignore."""
    numbers = [label for label in options.ignore if not isinstance(label, str)]
    return block.dtype.kind in "biuf" and bool(np.isin(block, [0, 1, *numbers]).all())


def _checked_axis(name: str, shape: Shape, axis: int) -> int:
    if not -len(shape) <= axis < len(shape):
        raise InputError(f"{option('class_axis')} is {axis}, but {name} has shape {shape}. Name one of its axes.")
    return axis


def _without(shape: Shape, axis: int) -> Shape:
    return tuple(size for at, size in enumerate(shape) if at != axis % len(shape))


def _squeezed(shape: Shape) -> Shape:
    """A shape without its axes of length 1, which change nothing, other than the first."""
    return (*shape[:1], *(size for size in shape[1:] if size != 1))
