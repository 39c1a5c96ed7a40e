"""The wording of every note, reason and verdict in a result.

Each function is one message: its name is the code and its parameters are the facts. Other modules decide what
is to be said and pass those facts; none of them writes or parses a sentence.
"""

# ruff: noqa: F403
from fourfold.messages.on_comparisons import *
from fourfold.messages.on_diagnoses import *
from fourfold.messages.on_metrics import *
from fourfold.messages.on_models import *
from fourfold.messages.on_rows import *
from fourfold.messages.on_studies import *
