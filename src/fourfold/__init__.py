"""How good is this classifier, really?"""

from fourfold.api.functions import *  # noqa: F403
from fourfold.api.plain import metric
from fourfold.errors import InputError, UndefinedMetricWarning
from fourfold.threads import get_threads, set_threads
