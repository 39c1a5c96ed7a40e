"""The warning for an undefined metric, which filters written for either library catch."""

import sys
from functools import cache

from fourfold import errors


def warn_undefined(message: str) -> None:
    """Warn of an undefined metric. Without scikit-learn imported, no filter can name its class, so ours will do."""
    errors.warn(message, _shared() if sys.modules.get("sklearn.exceptions") else errors.UndefinedMetricWarning)


@cache
def _shared() -> type[Warning]:
    """Make the class that extends both libraries' warnings."""
    from sklearn import exceptions  # type: ignore[import-untyped, import-not-found, unused-ignore]

    bases = errors.UndefinedMetricWarning, exceptions.UndefinedMetricWarning
    return type("UndefinedMetricWarning", bases, {"__module__": __name__})


def __getattr__(name: str) -> type[Warning]:
    """Let pickle find that class, so that a worker process can send the warning back."""
    if name != "UndefinedMetricWarning":
        raise AttributeError(name)
    return _shared()
