"""Planning a study: how many rows give a narrow enough interval, or let a gate pass."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import ceil, isfinite, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import fourfold.messages as messages
from fourfold.decisions.constraints import Constraint
from fourfold.errors import InputError
from fourfold.evaluation.check import evidence_for
from fourfold.evaluation.report import Report
from fourfold.inference.estimates import Confidence, can_batch
from fourfold.inference.sample_size import MOST_ROWS, STUDIES, Population, fewest_rows
from fourfold.inputs.classes import ZERO_AND_ONE
from fourfold.inputs.rows import Rows
from fourfold.keywords import option
from fourfold.metrics.kinds import CountMetric, RankingMetric
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate
from fourfold.types import Array

# Scores are simulated in this many ranges. The ties within them change an AUC by less than 0.0002.
_SCORE_RANGES = 160


@dataclass(frozen=True, kw_only=True, repr=False)
class SampleSize:
    """How large a study must be: `rows` drawn at random, of which `positives` are expected to be positive.

    `power` is the share of the simulated studies of that size that met the `goal`. `assumed` holds each metric's true
    value, which comes from the guesses or from the `pilot_rows`.

    >>> import fourfold as ff
    >>> size = ff.plan("recall", recall=0.9, prevalence=0.05, width=0.1)
    >>> 3000 < size.rows < 4000, size.power >= 0.8
    (True, True)
    """

    rows: int
    positives: int
    power: float
    goal: str
    assumed: dict[str, float]
    prevalence: float
    pilot_rows: int | None
    confidence_level: float

    @property
    def sentences(self) -> list[str]:
        """The answer, then what it rests on."""
        return [
            messages.sample_size(rows=self.rows, positives=self.positives, power=self.power, goal=self.goal),
            messages.sample_size_basis(
                assumed=self.assumed, prevalence=self.prevalence, pilot_rows=self.pilot_rows, studies=STUDIES
            ),
        ]

    def __str__(self) -> str:
        return "\n".join(self.sentences)

    __repr__ = __str__

    def to_dict(self) -> dict[str, object]:
        """Return the fields as JSON data.

        >>> import fourfold as ff
        >>> ff.plan("recall", recall=0.9, prevalence=0.05, width=0.1).to_dict()["assumed"]
        {'recall': 0.9}
        """
        return asdict(self) | {"goal": str(self.goal)}


class Guesses(NamedTuple):
    """What the model and the population are thought to be like. None is not guessed."""

    prevalence: float | None = None
    recall: float | None = None
    specificity: float | None = None
    auc: float | None = None


class Aim(NamedTuple):
    """What a study must achieve: each metric's interval at most `width` wide, or else within all the `bounds`."""

    metrics: Sequence[Metric]
    width: float | None
    bounds: Sequence[Constraint]

    def met_by(self, study: Mapping[str, Estimate]) -> bool:
        if self.width is not None:
            return all(each.high - each.low <= self.width for each in study.values())
        return all(evidence_for(bound, study[bound.metric.name]) == "pass" for bound in self.bounds)

    @property
    def of_scores(self) -> bool:
        """Whether its metrics read scores, and not the four counts. They must all be of one kind."""
        for kind in (CountMetric, RankingMetric):
            if all(isinstance(each, kind) and each.average is None for each in self.metrics):
                return kind is RankingMetric
        raise _cannot_plan(self.metrics)


def _cannot_plan(metrics: Sequence[Metric]) -> InputError:
    return InputError(
        f"Cannot plan for {' with '.join(each.name for each in metrics)}. Name metrics of the four counts, such as "
        "recall; or, in a plan of its own, roc_auc."
    )


@np.errstate(all="ignore")
def size_study(aim: Aim, source: Guesses | Report, confidence: Confidence, power: float) -> SampleSize:
    """Find the fewest rows with which that share of the studies meet the aim."""
    population = _guessed(aim, source) if isinstance(source, Guesses) else _of_pilot(aim, source)
    whole = population.summary()
    if not can_batch(aim.metrics, whole, confidence):
        raise _cannot_plan(aim.metrics)
    assumed = _true_values(aim, population)
    _refuse_hopeless(aim, assumed)

    def chance(rows: int, studies: int) -> float:
        return sum(map(aim.met_by, population.studies(aim.metrics, rows, studies, confidence))) / studies

    if (found := fewest_rows(chance, power)) is None:
        raise InputError(f"Even {MOST_ROWS:,} rows would not do. Ask for a wider interval, or an easier bound.")
    prevalence = round(float(whole.support[0]), 12)
    return SampleSize(
        rows=found[0],
        positives=ceil(found[0] * prevalence - 1e-9),
        power=found[1],
        goal=messages.study_goal(
            metrics=list(assumed), width=aim.width, bounds=list(map(str, aim.bounds)), level=confidence.level
        ),
        assumed=assumed,
        prevalence=prevalence,
        pilot_rows=None if isinstance(source, Guesses) else source.rows,
        confidence_level=confidence.level,
    )


def _true_values(aim: Aim, population: Population) -> dict[str, float]:
    whole = population.summary()
    return {metric.name: round(float(metric.measure(whole).value), 10) for metric in aim.metrics}


def _refuse_hopeless(aim: Aim, assumed: Mapping[str, float]) -> None:
    for name, value in assumed.items():
        if not isfinite(value):
            raise InputError(f"{name} has no finite value for such a model. Plan from guesses that give it errors.")
    for bound in aim.bounds:
        value = assumed[bound.metric.name]
        if value == bound.bound or not bound.met_by(value):
            raise InputError(
                f"No number of rows would let {bound} pass, because its true value is taken to be {value:.4g}. "
                "Give a bound that the model clears."
            )


def _of_counts(*cells: float) -> Population:
    """From tp, fp, fn and tn."""
    kinds = Rows(ZERO_AND_ONE, np.array([True, False, True, False]), np.array([True, True, False, False]))
    return Population(kinds, np.array(cells) / sum(cells))


def _of_roc(recall: Array, fpr: Array, prevalence: float) -> Population:
    """From points of a ROC curve, from (0, 0) to (1, 1). Between two of them, scores are tied."""
    scores = np.tile(-np.arange(len(recall) - 1.0), 2)
    kinds = Rows(ZERO_AND_ONE, np.array([True, False]).repeat(len(recall) - 1), scores=scores)
    chances = np.append(prevalence * np.diff(recall), (1 - prevalence) * np.diff(fpr))
    return Population(kinds.take(chances > 0), chances[chances > 0] / chances.sum())


def _guessed(aim: Aim, guesses: Guesses) -> Population:
    """The population that the guesses describe. A guess may be left out if the metrics do not depend on it."""
    wanted = ("auc",) if aim.of_scores else ("recall", "specificity")
    given = {name: value for name, value in guesses._asdict().items() if value is not None}
    if unused := [name for name in given if name not in (*wanted, "prevalence")]:
        raise InputError(f"{option(unused[0])} would change nothing in this plan. Leave it out.")

    def population(prevalence: float, recall: float = 0.7, specificity: float = 0.7, auc: float = 0.7) -> Population:
        if aim.of_scores:
            return _binormal(auc, prevalence)
        rates = np.array([recall, 1 - specificity, 1 - recall, specificity])
        return _of_counts(*rates * ([prevalence, 1 - prevalence] * 2))

    for name in ("prevalence", *wanted):
        if name not in given and (
            name == "prevalence"
            or _true_values(aim, population(**given)) != _true_values(aim, population(**given, **{name: 0.9}))
        ):
            example = option(name, 0.05 if name == "prevalence" else 0.8)
            raise InputError(f"The plan needs a guess of the {name}, as in {example}, or a {option('pilot')} study.")
    return population(**given)


def _binormal(auc: float, prevalence: float) -> Population:
    """Normal scores with the same spread in both classes. Ranges are finest where the classes overlap."""
    normal = NormalDist()
    apart = sqrt(2) * normal.inv_cdf(auc)
    cuts = np.linspace(apart / 2 + 4.5, apart / 2 - 4.5, _SCORE_RANGES - 1)
    recall, fpr = (np.array([0, *(normal.cdf(mean - cut) for cut in cuts), 1]) for mean in (apart, 0))
    return _of_roc(recall, fpr, prevalence)


def _of_pilot(aim: Aim, pilot: Report) -> Population:
    """The pilot's own rows, at its stated prevalence if it has one."""
    if pilot.task != "binary" or pilot.prevalence is None or not 0 < pilot.prevalence < 1:
        raise InputError("A pilot study needs two classes, and rows of both.")
    if pilot.design:
        raise InputError(
            f"A plan is for independent rows, and the pilot has {' and '.join(pilot.design)}. Plan without them, "
            "and multiply the rows by the design effect."
        )
    if not aim.of_scores:
        if pilot.decision.outcomes is None:
            raise InputError(f"The pilot has no predictions. Give it {option('y_pred')} or a {option('threshold')}.")
        return _of_counts(*pilot.decision.outcomes)
    if pilot.curves is None:
        raise InputError(f"The pilot has no scores. Give it {option('y_score')}.")
    fpr, recall, _ = pilot.curves.sweep.roc()
    # Keep the points at even steps along the curve, on both sides of each step.
    reached = (fpr + recall).searchsorted(np.linspace(0, 2, _SCORE_RANGES // 2)[1:-1])
    kept = np.unique([0, *reached, *(reached - 1), len(fpr) - 1])
    return _of_roc(recall[kept], fpr[kept], pilot.decision.prevalence or pilot.prevalence)
