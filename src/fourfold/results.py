"""The small frozen records that results are made of."""

from collections.abc import Mapping
from math import nan
from typing import NamedTuple


class Message(str):
    """Text that keeps the `code` and the `arguments` it was worded from. `fourfold.messages` makes them all."""

    code: str
    arguments: Mapping[str, object]


class Note(NamedTuple):
    """Something a reader should know. `code` is stable for programs; `message` is for people.

    >>> import fourfold as ff
    >>> [note.code for note in ff.from_counts(tp=20, fp=50, fn=5, tn=1000).notes]
    ['below_baseline']
    """

    code: str
    message: str

    @property
    def arguments(self) -> Mapping[str, object]:
        """The facts that the message was worded from, by name.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000).notes[0].arguments["prices"]
        (2.5, 200.0)
        """
        return self.message.arguments if isinstance(self.message, Message) else {}


class Estimate(NamedTuple):
    """A value, its confidence interval and the interval's method. `reason` says why a value is not finite.

    >>> import fourfold as ff
    >>> recall = ff.from_counts(tp=20, fp=50, fn=5, tn=1000)["recall"]
    >>> recall.value, round(recall.low, 4), round(recall.high, 4), recall.method
    (0.8, 0.6087, 0.9114, 'wilson')
    """

    value: float
    low: float = nan
    high: float = nan
    method: str = "none"
    reason: str | None = None

    def __float__(self) -> float:
        return self.value
