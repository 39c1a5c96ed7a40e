"""How good is this classifier, really?

>>> import fourfold as ff
>>> ff.roc_auc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
0.75
>>> ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])["recall"].value
0.5
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fourfold.api.functions import *  # noqa: F403
from fourfold.api.plain import metric as metric
from fourfold.errors import InputError as InputError
from fourfold.errors import UndefinedMetricWarning as UndefinedMetricWarning
from fourfold.results import Estimate as Estimate
from fourfold.results import Note as Note
from fourfold.threads import get_threads as get_threads
from fourfold.threads import set_threads as set_threads
from fourfold.version import __version__ as __version__

if TYPE_CHECKING:
    from fourfold.api.reporting import *  # noqa: F403
else:
    # Reports and all that they need load when first used, so that a program that wants one number starts fast.
    def __getattr__(name: str) -> Any:
        reporting = None if name.startswith("_") else import_module("fourfold.api.reporting")
        if reporting is None or name not in reporting.__all__:
            raise AttributeError(f"module 'fourfold' has no attribute {name!r}")
        globals()[name] = getattr(reporting, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *import_module("fourfold.api.reporting").__all__})
