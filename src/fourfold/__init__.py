"""How good is this classifier, really?

>>> import fourfold as ff
>>> ff.roc_auc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
0.75
>>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])["recall"].value
0.5
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fourfold.errors import InputError as InputError
from fourfold.errors import UndefinedMetricWarning as UndefinedMetricWarning
from fourfold.results import Estimate as Estimate
from fourfold.results import Note as Note
from fourfold.threads import get_threads as get_threads
from fourfold.threads import set_threads as set_threads
from fourfold.version import __version__ as __version__

if TYPE_CHECKING:
    from fourfold.api.functions import *  # noqa: F403
    from fourfold.api.reporting import *  # noqa: F403
else:
    # The plain functions and the reports each load when first used, so a program pays only for what it calls.
    _HOMES = ("fourfold.api.functions", "fourfold.api.reporting")

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return [each for each in __dir__() if getattr(globals()[each], "__module__", "").startswith("fourfold.")]
        for home in () if name.startswith("_") else _HOMES:
            if hasattr(module := import_module(home), name):
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module 'fourfold' has no attribute {name!r}")

    def __dir__() -> list[str]:
        for module in map(import_module, _HOMES):
            globals().update({name: value for name, value in vars(module).items() if not name.startswith("_")})
        return sorted(globals())
