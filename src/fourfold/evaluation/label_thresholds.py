"""A threshold for each label of a multilabel job, given or chosen."""

from collections.abc import Callable
from typing import NamedTuple

from fourfold.decisions.thresholds import Goal, choose
from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.settings import Settings
from fourfold.keywords import option
from fourfold.summaries.summary import Summary
from fourfold.types import Label


class LabelThresholds(NamedTuple):
    """Each label's threshold in the user's units, and the goal that they were chosen for, if they were."""

    by_label: dict[Label, float]
    goal: Goal | None = None


def given_thresholds(summary: Summary, settings: Settings, default: float | None) -> LabelThresholds:
    """Match the thresholds to the labels, by name or in order. A label that is not named gets the `default`."""
    given, labels = settings.thresholds or [], summary.classes.labels
    names = list(map(str, labels))
    if summary.task == "multilabel":
        by_name = given if isinstance(given, dict) else dict(zip(names, given, strict=False))
        found = [by_name.get(name, default) for name in names]
        fits = by_name.keys() <= set(names) if isinstance(given, dict) else len(given) == len(labels)
        if fits and len(numbers := [each for each in found if isinstance(each, int | float)]) == len(labels):
            return LabelThresholds(dict(zip(labels, numbers, strict=True)))
    each = f", or for each of the labels {listed(labels)}" * (summary.task == "multilabel")
    raise InputError(f"{option('threshold')} is {quoted(given)}. Give one number, or one for each model{each}.")


def chosen_thresholds(
    summary: Summary, settings: Settings, goal_of: Callable[[Summary], Goal | None]
) -> LabelThresholds:
    """Choose each label's threshold as for two classes: the rows with that label against the rest."""
    goal, chosen = None, {}
    for index, label in enumerate(summary.classes.labels):
        own = summary.of_label(index)
        try:
            goal = goal_of(own)
            assert goal is not None
            chosen[label] = settings.oriented(choose(goal, own))
        except InputError as error:
            raise InputError(f"For the label {quoted(label)}: {error}") from None
    return LabelThresholds(chosen, goal)
