"""Warnings that filters written for scikit-learn catch."""

import sys

from fourfold.errors import UndefinedMetricWarning, warn


def warn_undefined(message: str) -> None:
    # Nobody can filter on scikit-learn's class without having imported it.
    if sys.modules.get("sklearn.exceptions") is None:
        warn(message, UndefinedMetricWarning)
    else:
        from fourfold.sklearn import shared_warning

        warn(message, shared_warning.UndefinedMetricWarning)
