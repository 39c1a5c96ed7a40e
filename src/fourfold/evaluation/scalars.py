"""Metric names as experiment loggers accept them."""

import re
from collections.abc import Iterable

_SPELT_OUT = {"@": "_at_", "+": "_plus"}


def as_scalars(values: Iterable[tuple[str, float]], prefix: str) -> dict[str, float]:
    """Return plain floats under names of letters, digits and underscores. Names that become alike are numbered."""
    scalars: dict[str, float] = {}
    for name, value in values:
        stem = key = prefix + _safe(name)
        number = 1
        while key in scalars:
            number += 1
            key = f"{stem}_{number}"
        scalars[key] = float(value)
    return scalars


def _safe(name: str) -> str:
    return re.sub(r"\W", lambda sign: _SPELT_OUT.get(sign[0], "_"), re.sub(r"-$", "_minus", name))
