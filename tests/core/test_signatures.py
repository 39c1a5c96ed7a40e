"""What help, editors and type checkers see of the public calls."""

import inspect
import subprocess
import sys
from dataclasses import fields
from typing import get_overloads, get_type_hints

import pytest

import fourfold as ff
from fourfold.accumulate.state_file import SETTINGS_SCHEMA
from fourfold.api import functions, signatures
from fourfold.api.request import FileOptions
from fourfold.columns import ROLES
from fourfold.evaluation.options import OPTION_NAMES
from fourfold.keywords import flag_of
from fourfold.scale.spilling import Resources

OF_ROWS = (
    {role.keyword for role in ROLES if not role.only_for} | {"data"} | {field.name for field in fields(FileOptions)}
)
EVERY = OF_ROWS | (OPTION_NAMES - {"keep"}) | {field.name for field in fields(Resources)}
FUNCTIONS = [each for name in ff.__all__ if inspect.isfunction(each := getattr(ff, name))]
METHODS = [ff.Accumulator.__init__, ff.Accumulator.update, ff.Accumulator.report]


def parameters(function):
    return set(inspect.signature(function).parameters) - {"self"}


@pytest.mark.parametrize("function", FUNCTIONS + METHODS, ids=lambda each: each.__qualname__)
def test_every_parameter_is_written_out_and_explained(function):
    kinds = {each.kind for each in inspect.signature(function).parameters.values()}
    assert inspect.Parameter.VAR_KEYWORD not in kinds
    unexplained = [name for name in parameters(function) if f"\n{name}\n" not in function.__doc__]
    assert [name for name in unexplained if f"`{name}`" not in function.__doc__] == []


def test_the_calls_take_every_keyword_of_the_request():
    assert parameters(ff.evaluate) == EVERY
    assert parameters(ff.compare) >= EVERY <= parameters(ff.check)
    assert parameters(ff.Accumulator.__init__) >= OPTION_NAMES == set(SETTINGS_SCHEMA)
    assert parameters(ff.Accumulator.update) | OPTION_NAMES >= OF_ROWS


def test_every_keyword_has_its_flag():
    shown = subprocess.run(
        [sys.executable, "-m", "fourfold", "report", "--help"], capture_output=True, text=True
    ).stdout
    assert [name for name in EVERY - {"data", "class_axis", "header"} if flag_of(name) not in shown] == []


def test_the_declared_signatures_of_the_metrics_are_the_real_ones():
    declared = get_type_hints(functions)
    assert len(declared) >= 50
    for name, protocol in declared.items():
        real = getattr(ff, name)
        shared = signatures.OfLabels if real.metric.needs == "labels" else signatures.OfScores
        for overload in _overloads_of(protocol):
            assert parameters(overload) - {"keywords"} | set(shared.__annotations__) == parameters(real), name


def _overloads_of(protocol):
    stand_in = lambda: None  # noqa: E731
    stand_in.__module__, stand_in.__qualname__ = protocol.__module__, f"{protocol.__name__}.__call__"
    found = get_overloads(stand_in)
    assert len(found) == 2
    return found


USER_CODE = """\
import fourfold as ff
y, s, w = [0, 1], [0.2, 0.7], [1, 2]
auc: float = ff.roc_auc(y, s, sample_weight=w)
each = ff.fbeta(y, y, beta=2, average=None).tolist()
value: float = ff.evaluate(y, y_score=s, interval="exact", cost_fn=5)["recall"].value
passed: bool = ff.check(y, y, min={"recall": 0.9}).passed
ff.Accumulator(threshold=0.5).update(y, y_score=s)
ff.roc_auc(y, s, sample_wieght=w)  # wrong
ff.roc_auc()  # wrong
ff.f1(y, y, average="marco")  # wrong
ff.f1(y, y, beta=2)  # wrong
ff.Accumulator(y_score=s)  # wrong
ff.Accumulator().update(y, y_scor=s)  # wrong
ff.evaluate(y, y_score=s, interval="wald")  # wrong
ff.roc_curve(y, s, weights=w)  # wrong
"""


def test_a_type_checker_catches_mistakes_in_user_code(tmp_path):
    api = pytest.importorskip("mypy.api")
    (program := tmp_path / "program.py").write_text(USER_CODE)
    output = api.run([str(program)])[0]  # with the project's settings, so that the cache of its own check serves
    flagged = {int(line.split(":")[1]) for line in output.splitlines() if ": error:" in line}
    assert flagged == {at for at, line in enumerate(USER_CODE.splitlines(), 1) if line.endswith("# wrong")}, output
