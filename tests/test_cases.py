"""What a user would type first at other tools' outputs gives the right answer, or is refused without a wrong hint."""

import json
import re
import shlex
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import fourfold as ff

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "cases"
CASES = {path.parent.name: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*/case.json"))}
PLACEHOLDER = re.compile(r"\b(COL|COLUMN|FILE|LABEL|NAME)\b|<\w+>")

pytestmark = pytest.mark.skipif(not CASES, reason="the cases are not beside this checkout")


def assert_right(report, right):
    found = {name: estimate["value"] for name, estimate in report["metrics"].items()}
    found |= {"rows": report["rows"], "task": report["task"], "classes": len(report["labels"])}
    shared = right.keys() & found.keys()
    assert shared > {"rows"} & right.keys(), "the report has none of the expected metrics"
    assert {name: found[name] for name in shared} == pytest.approx({name: right[name] for name in shared})


def check_call(call, right):
    result = eval(call, {"ff": ff, "np": np, "Decimal": Decimal, **json.loads(Path("data.json").read_text())})
    if "value" in right:
        assert result == pytest.approx(right["value"])
    else:
        assert_right(result.to_dict(), right)


def check_command(cli, command, right, hints_to_follow=3):
    status, output, errors = cli(*shlex.split(command)[1:], "--json")
    if status == 0:
        assert_right(json.loads(output), right)
        return
    assert status == 2
    assert "Traceback" not in errors
    for suggested in re.findall(r"fourfold (?:report|compare|check) .*", errors):
        if hints_to_follow and not PLACEHOLDER.search(suggested):
            check_command(cli, suggested, right, hints_to_follow - 1)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "typed" in case])
def test_the_typed_call_is_right_or_refused(name, cli, monkeypatch):
    typed, right = CASES[name]["typed"], CASES[name]["right"]
    monkeypatch.chdir(FOLDER / name)
    if typed.startswith("fourfold "):
        check_command(cli, typed, right)
        return
    with suppress(ff.InputError):
        check_call(typed, right)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "works" in case])
def test_the_call_that_must_work_is_right(name, cli, monkeypatch):
    works, right = CASES[name]["works"], CASES[name]["right"]
    monkeypatch.chdir(FOLDER / name)
    if works.startswith("fourfold "):
        status, output, errors = cli(*shlex.split(works)[1:], "--json")
        assert status == 0, errors
        assert_right(json.loads(output), right)
    else:
        check_call(works, right)
