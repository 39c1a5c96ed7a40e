"""Metrics of calibration: whether probabilities mean what they say."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf, nan
from typing import Any, Literal, NamedTuple

import numpy as np

import fourfold.messages as messages
from fourfold.errors import InputError
from fourfold.inputs.rows import Rows, Weights
from fourfold.metrics.losses import brier
from fourfold.metrics.metric import Measured, Metric, define
from fourfold.metrics.recalibration import bin_of, bins_of, forecasts_of, logistic_fit, lowess, probabilities_of
from fourfold.summaries.batched import ReplicateBatch
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.score_counts import dot
from fourfold.summaries.summary import RowFormula, Summary
from fourfold.threads import lazy
from fourfold.types import Array


class Linearization(NamedTuple):
    """A value with its influence function: one more row moves it by that row's influence over the number of rows.

    Noise inflates a mean of absolute gaps. `bias` is the part of the value that is put down to it, and `removed` the
    part that has been taken out already.
    """

    value: float = nan
    influence: RowFormula | None = None
    bias: float = 0.0
    removed: float = 0.0
    #: The most by which any number of wrong labels can lower it.
    room: float = inf


@dataclass(frozen=True, kw_only=True)
class CalibrationMetric(Metric):
    """A formula that fits something to the probabilities of a whole summary, and returns a `Linearization`.

    With many classes and `of_top_label`, it judges the highest probability as a forecast that its class is right.
    """

    of_top_label: bool = True
    #: It is a mean of absolute gaps, so its noise does not vanish at 0.
    absolute: bool = False
    #: Gives the reason for a value of NaN.
    undefined: Callable[[], str] = messages.one_class

    @property
    def needs(self) -> Literal["probabilities"]:
        return "probabilities"

    @lazy
    def why_undefined(self) -> str:
        return self.undefined()

    def view(self, summary: Summary) -> Summary:
        if summary.task == "multilabel":
            raise InputError(f"{self.name} needs one class a row. Pass one label's truth and probabilities at a time.")
        return summary.top_label if self.of_top_label and summary.task == "multiclass" else summary

    def linearized(self, summary: Summary) -> Linearization:
        """The formula on the rows that it reads, computed once."""
        viewed = self.view(summary)
        found: Linearization = viewed.remember(self.formula, lambda: self.formula(viewed))
        return found

    def measure(self, summary: Summary) -> Measured:
        if not isinstance(summary, ReplicateBatch):
            return Measured(self.linearized(summary).value)
        return Measured(np.array([self._of_replicate(summary.rows, amounts) for amounts in summary.amounts]))

    def _of_replicate(self, rows: Rows, amounts: Array) -> float:
        if not len(drawn := amounts.nonzero()[0]):
            return nan
        # The copies of a row are not independent, so each row keeps one draw's share of the squared weight.
        own = replace(rows.take(drawn), weights=Weights(None, amounts[drawn].astype(float)))
        if rows.weights is not None:
            one_draw = (rows.weights.squares / rows.weights.total)[drawn]
            own = replace(own, weights=Weights(None, amounts[drawn].astype(float), amounts[drawn] * one_draw))
        return self.linearized(InMemorySummary(own)).value


def _calibration(definition: str, **facts: Any) -> Callable[[Callable[..., Any]], CalibrationMetric]:
    return define(CalibrationMetric, definition, **{"higher_is_better": False, **facts})


def _coefficient(summary: Summary, index: int, *, with_slope: bool) -> Linearization:
    fit = logistic_fit(summary, with_slope=with_slope)
    return Linearization() if fit is None else Linearization(fit.coefficients[index], partial(fit.influence, index))


_LOGISTIC: dict[str, Any] = {"low": -inf, "high": inf, "undefined": messages.no_logistic_fit}


@_calibration("b in logit P(positive) = a + b logit(probability)", ideal=1.0, **_LOGISTIC)
def calibration_slope(summary: Summary) -> Linearization:
    """Below 1, the probabilities are too extreme; above 1, too timid. Trap: At 1 they can all be too high."""
    found = _coefficient(summary, 1, with_slope=True)
    return found._replace(room=abs(found.value))  # random labels give a slope of 0


# That model's intercept means nothing without its slope, so it is not in the catalogue.
INTERCEPT = replace(calibration_slope, name="intercept", formula=partial(_coefficient, index=0, with_slope=True))


@_calibration(
    "a in logit P(positive) = a + logit(probability)", ideal=0.0, aliases=("calibration_intercept",), **_LOGISTIC
)
def calibration_in_the_large(summary: Summary) -> Linearization:
    """Above 0, the probabilities are too low on the whole. Trap: Errors at the two ends can cancel."""
    return _coefficient(summary, 0, with_slope=False)


@_calibration("positives / sum of the probabilities", ideal=1.0, high=inf, undefined=messages.nothing_expected)
def oe_ratio(summary: Summary) -> Linearization:
    """Observed over expected positives: above 1, the probabilities are too low. Trap: A constant can score 1."""
    expected = summary.sums(probabilities_of, probabilities_of)
    if not expected.total:
        return Linearization()
    ratio, scale = summary.support[0] / expected.total, expected.mass / expected.total
    return Linearization(ratio, lambda rows: (rows.truth - ratio * probabilities_of(rows)) * scale)


def _signal_share(mass: Array, gaps: Array, unbiased_squares: Array) -> float:
    """The factor that shrinks these gaps until their mean square is its unbiased estimate."""
    return float(np.sqrt(np.clip(np.nan_to_num(dot(mass, unbiased_squares) / dot(mass, gaps * gaps)), 0, 1)))


@_calibration(
    "mean |share positive − mean probability| over ten bins, less its noise",
    absolute=True,
    aliases=("calibration_error", "expected_calibration_error"),
)
def ece(summary: Summary) -> Linearization:
    """The expected calibration error: how far the probabilities are off, on average.

    Trap: With few rows it can be 0 for a poor model, so read its interval.
    """
    bins = bins_of(summary)
    plain, signs = dot(bins.mass, abs(bins.gap)) / bins.mass.sum(), np.sign(bins.gap.round(12))
    value = plain * _signal_share(bins.mass, bins.gap, bins.unbiased_squares)

    def influence(rows: Rows) -> Array:
        probability = probabilities_of(rows)
        return np.asarray(np.where(signs, signs, 1)[bin_of(probability)] * (rows.truth - probability) - plain)

    return Linearization(value, influence, removed=plain - value)


@_calibration("mean |smoothed outcome − probability|", absolute=True, aliases=("eavg",))
def ici(summary: Summary) -> Linearization:
    """The integrated calibration index: the mean gap to a smooth calibration curve.

    Trap: Noise keeps it above 0 even for a perfect model, so read its interval.
    """
    own = forecasts_of(summary)
    curve, mass, x = lowess(own), own.mass, own.probability
    gaps = curve.at(x) - x
    value = dot(mass, abs(gaps)) / mass.sum()
    of_knots = dot(curve.kernel**2, own.squared_errors(x)) * bins_of(summary).design_effect
    bias = value * (1 - _signal_share(mass, gaps, gaps**2 - np.interp(x, curve.knots, of_knots)))
    # How far an outcome at each probability moves the value, through the fits that it enters.
    leverage = dot(curve.kernel.T, curve.onto_knots(x, mass * np.where(gaps < -1e-12, -1, 1)))
    knots, values = curve.knots, curve.values

    def influence(rows: Rows) -> Array:
        probability = probabilities_of(rows)
        order, (fitted, lever) = probability.argsort(), np.empty((2, len(rows)))
        ascending = probability[order]  # interpolating in order is several times as fast, the sort included
        fitted[order], lever[order] = np.interp(ascending, knots, values), np.interp(ascending, x, leverage)
        through_fits = lever * (rows.truth - fitted)
        return np.asarray(abs(fitted - probability) - value + through_fits)

    return Linearization(value, influence, bias)


@_calibration(
    "1 − brier / brier of the classes' shares",
    low=-inf,
    higher_is_better=True,
    of_top_label=False,
    symmetric=True,
    chance=0.0,
    aliases=("brier_skill", "ipa"),
)
def scaled_brier(summary: Summary) -> Linearization:
    """The share of a constant forecast's squared error that the model removes. Trap: It moves with prevalence."""
    shares = summary.support / summary.sizes.total
    # What the constant forecast loses on a row of each class.
    if summary.task == "binary":
        losses, shares = np.array([shares[0], 1 - shares[0]]) ** 2, np.array([1 - shares[0], shares[0]])
    else:
        losses = 1 - 2 * shares + dot(shares, shares)
    if not (constant := dot(shares, losses)) > 1e-15:
        return Linearization()
    ratio = brier.measure(summary).value / constant
    return Linearization(1 - ratio, lambda rows: (ratio * losses.take(rows.truth) - brier.values(rows)) / constant)
