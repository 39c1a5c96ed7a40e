"""The small frozen records that results are made of."""

from collections.abc import Iterator, Mapping
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple, Self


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


class Estimate(float):
    """A metric's value, with its confidence interval and the interval's method.

    It is a float, so it serves wherever a number does. Two estimates are equal only if their intervals are too.
    `reason` says why a value is not finite.

    >>> import fourfold as ff
    >>> recall = ff.from_counts(tp=20, fp=50, fn=5, tn=1000, interval="wilson")["recall"]
    >>> recall.value, round(recall.low, 4), round(recall.high, 4), recall.method
    (0.8, 0.6087, 0.9114, 'wilson')
    >>> f"{recall:.0%}", recall > 0.75, 100 * recall
    ('80%', True, 80.0)
    """

    __slots__ = ("high", "low", "method", "reason")
    _fields = ("value", "low", "high", "method", "reason")

    low: float
    high: float
    method: str
    reason: str | None

    def __new__(
        cls, value: float, low: float = nan, high: float = nan, method: str = "none", reason: str | None = None
    ) -> Self:
        self = float.__new__(cls, value)
        self.low, self.high, self.method, self.reason = low, high, method, reason
        return self

    if TYPE_CHECKING:

        @property
        def value(self) -> float: ...

        # Unpacking goes through __getitem__. With __iter__ or __len__, pandas and pytest would see a list.
        def __iter__(self) -> Iterator[Any]: ...

    else:
        value = float.real

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.value, self.low, self.high, self.method, self.reason

    def __getitem__(self, index: int | slice) -> Any:
        return self.__getnewargs__()[index]

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self[:], strict=True))

    def _replace(self, **changes: Any) -> "Estimate":
        return Estimate(**self._asdict() | changes)

    def __repr__(self) -> str:
        return f"Estimate({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Estimate):
            return self.value == other
        return all(a == b or (a != a and b != b) for a, b in zip(self[:], other[:], strict=True))

    def __ne__(self, other: object) -> bool:
        return not self == other if isinstance(other, Estimate) else self.value != other

    def __hash__(self) -> int:
        return hash(self.value) if self.value == self.value else 0

    def __bool__(self) -> bool:
        # An estimate of 0 is still an estimate, as in `expected.get(name) or observed[name]`.
        return True
