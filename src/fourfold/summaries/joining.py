"""Putting parts of the same job's rows back together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fourfold.inputs.rows import Mass, Rows
from fourfold.types import Array


def join_rows(parts: Sequence[Rows]) -> Rows:
    """One after another. They share their classes and their unit of weight, and have no clusters or prices."""
    first, masses = parts[0], [part.mass for part in parts if part.mass is not None]
    columns = {name: _joined(parts, name) for name in ("truth", "predicted", "scores")}
    if not masses:
        return replace(first, **columns)  # type: ignore[arg-type]
    count, weight, squares = (_joined(masses, name) for name in ("count", "weight", "pooled_squares"))
    return replace(first, mass=Mass(count, weight, squares, masses[0].unit), **columns)  # type: ignore[arg-type]


def _joined(parts: Sequence[Rows | Mass], name: str) -> Array | None:
    return None if getattr(parts[0], name) is None else np.concatenate([getattr(part, name) for part in parts])
