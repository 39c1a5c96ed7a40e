"""Imported only once scikit-learn is loaded. A module of its own, so that the class can be pickled."""

from sklearn import exceptions  # type: ignore[import-untyped, import-not-found, unused-ignore]

from fourfold import errors


class UndefinedMetricWarning(errors.UndefinedMetricWarning, exceptions.UndefinedMetricWarning):  # type: ignore[misc]
    """Both libraries' warning at once: a filter on either one applies."""
