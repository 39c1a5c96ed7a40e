import doctest
import importlib
import pkgutil

import pytest

import fourfold as ff

MODULES = ["fourfold", *(module.name for module in pkgutil.walk_packages(ff.__path__, "fourfold."))]
MODULES.remove("fourfold.torch")  # it needs PyTorch, and its examples are in the recipes


@pytest.mark.filterwarnings("ignore::fourfold.UndefinedMetricWarning")
def test_the_examples_in_docstrings_run():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 200


def test_every_public_name_has_an_example():
    public = [name for name in dir(ff) if getattr(getattr(ff, name), "__module__", "").startswith("fourfold.")]
    assert len(public) > 70
    assert [name for name in public if ">>>" not in (getattr(ff, name).__doc__ or "")] == []
