"""An accumulator's store of rows. Identical rows are pooled into one with a count when that saves memory."""

from collections.abc import Sequence
from math import ulp
from typing import Any

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.batch import COUNT, RMS_WEIGHT, TRUTH, WEIGHT, Batch, join_numbers
from fourfold.inputs.class_spec import ClassSpec
from fourfold.inputs.rows import scaled_weights
from fourfold.inputs.schema import Block, Schema
from fourfold.summaries.aggregate import pool
from fourfold.types import Array

_WEIGHING = (COUNT, WEIGHT, RMS_WEIGHT)
_MOST_ROWS = 2**53
# Small blocks are joined, so many at a time, until their overhead no longer matters.
_LOOSE_BLOCKS, _SEALED_BYTES = 16, 1 << 16
_LEAST_POOLED_BYTES = 1 << 14
# A pooled row carries a count, so pooling must leave well under all of them.
_WORTH_POOLING = 0.7
_SAMPLED_ROWS = 1 << 10
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class State:
    """The rows of all the batches so far, in blocks that have no spare room and never change once made."""

    def __init__(self) -> None:
        self.schema = Schema()
        # `held` counts only the rows in memory, and a pooled one once.
        self.rows = self.held = self.nbytes = 0
        self._sealed: list[Block] = []
        self._loose: list[Block] = []
        self._bytes_when_pooled = 0

    def add(self, batch: Batch, class_spec: ClassSpec) -> None:
        """Keep a copy of the batch, or refuse it and change nothing."""
        if not batch.columns:
            return
        rows = self.rows + (int(batch.columns[COUNT].values.sum()) if COUNT in batch.columns else batch.rows)
        if rows >= _MOST_ROWS:
            raise InputError(f"The counts add up to {rows:.3g}; the limit is 9e15. Pass them as weights.")
        block = self.schema.admit(batch, class_spec)
        if COUNT in block:
            block[COUNT] = narrowed(block[COUNT])
        self._loose.append(block)
        self.held += batch.rows
        self.rows, self.nbytes = rows, self.nbytes + _size(block)
        # Waiting until the size has doubled keeps the total work in proportion to the rows.
        if self.nbytes >= max(2 * self._bytes_when_pooled, _LEAST_POOLED_BYTES):
            self.compact()
        elif len(self._loose) >= _LOOSE_BLOCKS or _size(block) >= _SEALED_BYTES:
            self._join_loose()

    def batch(self) -> Batch:
        """Every row. Where they were pooled with weights, `RMS_WEIGHT` is among the columns."""
        blocks = self._sealed + self._loose
        return self.schema.batch(_joined(blocks)) if blocks else Batch({})

    def release(self) -> None:
        """Let go of the blocks, which are now kept elsewhere. The schema and the count of rows stay."""
        self._sealed, self._loose = [], []
        self.held = self.nbytes = self._bytes_when_pooled = 0

    def compact(self) -> None:
        """Pool identical rows if that saves memory."""
        blocks = self._sealed + self._loose
        if self.nbytes > self._bytes_when_pooled and _may_repeat(blocks):
            pooled = _pooled(_joined(blocks))
            if _size(pooled) < self.nbytes:
                self._sealed, self._loose, self.nbytes = [pooled], [], _size(pooled)
                self.held = len(pooled[COUNT])
        self._join_loose()
        self._bytes_when_pooled = self.nbytes

    def _join_loose(self) -> None:
        if self._loose:
            joined = _joined(self._loose)
            self.nbytes += _size(joined) - sum(map(_size, self._loose))
            self._loose = []
            (self._sealed if _size(joined) >= _SEALED_BYTES else self._loose).append(joined)


def _size(block: Block) -> int:
    return sum(map(_bytes_of, block.values()))


def _bytes_of(array: Any) -> int:
    parts = [array] if isinstance(array, np.ndarray) else [array.data, array.indices, array.indptr]
    return sum(part.nbytes for part in parts)


def narrowed(counts: Array) -> Array:
    """The counts in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(int(counts.max())))


def _joined(blocks: Sequence[Block]) -> Block:
    """Concatenate blocks. Where one lacks the columns that pooling adds, each of its rows stands for itself."""
    if len(blocks) == 1:
        return blocks[0]
    joined = {}
    for slot in dict.fromkeys(slot for block in blocks for slot in block):
        parts = (
            block[slot]
            if slot in block
            else np.ones(block[TRUTH].shape[0], np.uint8)
            if slot == COUNT
            else block[WEIGHT]
            for block in blocks
        )
        joined[slot] = join_numbers(list(parts), slot.keyword)
    return joined


def _may_repeat(blocks: Sequence[Block]) -> bool:
    """Whether pooling may pay: not if a sample of the scores, picked by hash to keep ties whole, is mostly distinct."""
    if not all(isinstance(array, np.ndarray) for block in blocks for array in block.values()):
        return False  # sparse rows are small already
    slot = next((slot for slot in blocks[0] if slot.holds_scores), None)
    if slot is None:
        return True
    rows = sum(len(block[TRUTH]) for block in blocks)
    share = min(1, _SAMPLED_ROWS / rows)
    sample = []
    for block in blocks:
        scores = block[slot].reshape(len(block[slot]), -1)[:, 0]
        hashes = scores.astype(np.float64).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _GOLDEN_RATIO
        sample.append(hashes[hashes <= np.uint64(int(share * 2**64) - 1)])
    return len(np.unique(np.concatenate(sample))) < _WORTH_POOLING * share * rows


def _pooled(block: Block) -> Block:
    """Merge identical rows, keeping their count and the mean and root mean square of their weights."""
    outputs = {slot: array for slot, array in block.items() if slot not in _WEIGHING}
    count, weight, rms_weight = map(block.get, _WEIGHING)
    example, totals = pool(list(map(_as_key, outputs.values())), scaled_weights(count, weight, rms_weight))
    assert totals.count is not None
    pooled = {slot: array[example] for slot, array in outputs.items()} | {COUNT: narrowed(totals.count)}
    if weight is not None and totals.weight is not None:
        # Rounding must not lift a mean above every weight, nor sink it to 0, which would mean an absent row.
        highest = (weight if rms_weight is None else rms_weight).max() / totals.unit
        for slot, mean in ((WEIGHT, totals.weight), (RMS_WEIGHT, np.sqrt(totals.squares / totals.count))):
            pooled[slot] = np.maximum(np.minimum(mean, highest) * totals.unit, ulp(0))
    return pooled


def _as_key(array: Array) -> tuple[Array, int]:
    """Codes that are equal where the rows are, and how many there can be."""
    if array.ndim > 1:
        rows = np.ascontiguousarray(np.packbits(array, axis=1) if array.dtype == bool else array)
        array = rows.view(f"V{rows[0].nbytes}")[:, 0] if rows[0].nbytes > 1 else rows[:, 0]
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return array, int(array.max()) + 1
    distinct, codes = np.unique(array, return_inverse=True)
    return codes, len(distinct)
