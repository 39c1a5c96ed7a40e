"""Warnings that point at the caller's line, and that filters written for scikit-learn catch."""

import sys
import warnings

from fourfold.errors import UndefinedMetricWarning


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, depth = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)


def warn_undefined(message: str) -> None:
    # Nobody can filter on scikit-learn's class without having imported it.
    if sys.modules.get("sklearn.exceptions") is None:
        warn(message, UndefinedMetricWarning)
    else:
        from fourfold.sklearn import shared_warning

        warn(message, shared_warning.UndefinedMetricWarning)
