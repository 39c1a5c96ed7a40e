"""How to run a job again at the explorer's settings: as a whole command, or as Python's keywords."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from fourfold.evaluation.report import Report
from fourfold.keywords import flag_of

_SETTINGS = ("threshold", "cost_fn", "cost_fp", "prevalence")
# The flags that would contradict those settings or overwrite a file, by how many values they take.
_WITHOUT_VALUE = tuple(map(flag_of, ("cautious", "json", "curves")))
_WITH_ONE = ("-o", *map(flag_of, (*_SETTINGS, "costs", "maximize", "output", "plots", "save_state")))
_WITH_MANY = (flag_of("subject_to"),)


class Rerun(NamedTuple):
    """`command` is empty for a call from Python. `spelling` has the text before and after each setting's value."""

    command: str
    spelling: dict[str, tuple[str, str]]
    infinity: str


def rerun_of(report: Report, among: Sequence[Report] = ()) -> Rerun | None:
    """Spell the settings for one report, `among` those it is compared with. None if its predictions were given."""
    if any(each.threshold is None and each.confusion is not None for each in (report, *among)):
        return None
    command = shlex.join(_kept(shlex.split(report.source.command)))
    infinity = "inf" if command else "float('inf')"
    spelling = {name: (f"{flag_of(name) if command else name}=", "") for name in _SETTINGS}
    others = [each.shown_threshold for each in among if each is not report]
    if others and None not in others:
        texts, (start, _) = [repr(each).replace("inf", infinity) for each in others], spelling["threshold"]
        before, after = texts[: among.index(report)], texts[among.index(report) :]
        if command:
            around = "".join(f"{start}{each} " for each in before) + start, "".join(f" {start}{each}" for each in after)
        else:
            around = f"{start}[" + "".join(f"{each}, " for each in before), f"{', '.join(['', *after])}]"
        spelling["threshold"] = around
    return Rerun(command, spelling, infinity)


def _kept(words: list[str]) -> Iterator[str]:
    """The words of a command, less the flags above and their values."""
    while words:
        word, *words = words
        flag = word.partition("=")[0] if word.startswith("--") else word[:2]
        if flag not in (*_WITHOUT_VALUE, *_WITH_ONE, *_WITH_MANY):
            yield word
        elif word in _WITH_ONE:
            words = words[1:]
        elif word in _WITH_MANY:
            words = list(dropwhile(lambda each: not re.match(r"-[-a-z]", each), words))
