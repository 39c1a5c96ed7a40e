"""Scores in which lower means positive. They are negated, so that everything above reads higher as positive."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.batch import Batch
from fourfold.inputs.rows import Rows
from fourfold.keywords import option
from fourfold.types import Array

Scores = TypeVar("Scores", float, Array)


def negated(scores: Scores) -> Scores:
    """Minus the scores or the threshold, without a negative zero."""
    return 0 - scores


def check_can_negate(batch: Batch) -> None:
    """Refuse outputs that have no direction to turn, such as labels and probabilities."""
    if {slot.role for slot in batch.score_columns} != {"score"}:
        raise InputError(
            f"{option('lower_is_positive')} is for scores such as distances or p-values. Give them as "
            f"{option('y_score')}, or leave it out."
        )


def with_negated_scores(rows: Rows) -> Rows:
    """The rows with every score negated exactly. Integers are widened first, since they could overflow."""
    if (scores := rows.scores) is None:
        return rows
    if scores.dtype.kind != "f":
        if scores.size and max(-int(scores.min()), int(scores.max())) >= 2**63:
            raise InputError(f"{option('lower_is_positive')} takes integers of at most 63 bits. Pass their ranks.")
        scores = scores.astype(np.int64, copy=False)
    return replace(rows, scores=negated(scores))
