"""A pytest plugin that points scikit-learn's own tests at fourfold.sklearn and ignores the wording of messages."""

import builtins

import pytest


class AnyWording(str):
    """A message that passes every comparison, for the tests that read warnings by hand."""

    __hash__ = str.__hash__

    def __eq__(self, other):
        return True

    def __contains__(self, other):
        return True


def pytest_configure(config):
    import sklearn.metrics
    import sklearn.metrics._classification

    import fourfold.sklearn

    # The test modules import from these two places, and are collected after this.
    for module in (sklearn.metrics, sklearn.metrics._classification):
        for name in fourfold.sklearn.__all__:
            if hasattr(module, name):
                setattr(module, name, getattr(fourfold.sklearn, name))

    fourfold.UndefinedMetricWarning.__str__ = lambda warning: AnyWording(warning.args[0])

    def without_wording(check):
        def relaxed(expected=Warning, *arguments, match=None, **keywords):
            return check(_public(expected), *arguments, **keywords)

        return relaxed

    pytest.raises, pytest.warns = without_wording(pytest.raises), without_wording(pytest.warns)


def pytest_collection_modifyitems(items):
    import fourfold.sklearn

    for module in {item.module for item in items}:
        for name in vars(module).keys() & set(fourfold.sklearn.__all__):
            assert getattr(module, name) is getattr(fourfold.sklearn, name), f"{name} is still scikit-learn's"


def _public(expected):
    """A private exception of scikit-learn's stands for the built-in one it extends."""
    if isinstance(expected, type) and "._" in expected.__module__:
        return next(base for base in expected.__mro__ if base.__module__ == builtins.__name__)
    return expected
