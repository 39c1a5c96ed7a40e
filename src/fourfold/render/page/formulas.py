"""The explorer's formulas in JavaScript, traced from the library's own so that they cannot drift apart."""

from functools import partialmethod
from typing import Any

from fourfold.decisions.prevalence import restate
from fourfold.metrics import counting
from fourfold.render.charts.curves import on_cost_chart
from fourfold.summaries.confusion import Counts

SHOWN = (counting.recall, counting.precision, counting.specificity, counting.accuracy, counting.f1, counting.mcc)
_DRAWN = (counting.fpr, counting.flag_rate, counting.prevalence)
_UFUNCS = {"divide": "({}/{})", "sqrt": "Math.sqrt({})", "minimum": "Math.min({},{})"}


class _Traced:
    """Stands in for a number, and writes down the arithmetic done with it."""

    def __init__(self, code: str) -> None:
        self.code = code

    def __str__(self) -> str:
        return self.code

    def _with(self, pattern: str, other: object) -> "_Traced":
        return _Traced(pattern.format(self, other))

    __add__ = __radd__ = partialmethod(_with, "({0}+{1})")
    __mul__ = __rmul__ = partialmethod(_with, "({0}*{1})")
    __sub__, __rsub__ = partialmethod(_with, "({0}-{1})"), partialmethod(_with, "({1}-{0})")
    __truediv__, __rtruediv__ = partialmethod(_with, "({0}/{1})"), partialmethod(_with, "({1}/{0})")

    def __array_ufunc__(self, ufunc: Any, _method: str, *inputs: object) -> "_Traced":
        return _Traced(_UFUNCS[ufunc.__name__].format(*inputs))


def javascript() -> str:
    """Defines `restate` and `formulas`. Each function takes one object with the counts and the prices."""
    symbols: Any = {name: _Traced(name) for name in (*Counts._fields, "cost_fp", "cost_fn", "prevalence")}
    counts = Counts(*(symbols[name] for name in Counts._fields))
    prices = {name: symbols[name] for name in counting.cost.parameters}
    traced = {metric.name: metric.raw(*counts) for metric in (*SHOWN, *_DRAWN)}
    traced |= {metric.name: metric.formula(*counts, **prices) for metric in (counting.cost, counting.baseline_cost)}
    traced["stakes"], traced["loss"] = on_cost_chart(counts, **prices)
    given = f"({{{','.join([*Counts._fields, *prices])}}})"
    cells = ",".join(f"{name}:{code}" for name, code in restate(counts, symbols["prevalence"])._asdict().items())
    return "\n".join(
        [
            f"const restate = ({{{','.join(Counts._fields)}}}, prevalence) => ({{{cells}}});",
            "const formulas = {",
            *(f"  {name}: {given} => {code}," for name, code in traced.items()),
            "};",
        ]
    )
