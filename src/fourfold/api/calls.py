"""The signatures of the calls that take a whole job. Each hands its arguments to `parse_request` and nothing else."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from fourfold.api import jobs
from fourfold.api.parameters import documented
from fourfold.api.request import parse_request
from fourfold.evaluation.check import Check
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.diagnosis import Diagnosis
from fourfold.evaluation.gate import Bounds, GateOptions
from fourfold.evaluation.naming import SegmentLike
from fourfold.evaluation.options import Constraints, Interval, Labels, Metrics, OnMissing, Renames, Threshold
from fourfold.evaluation.report import Report
from fourfold.inputs.bins import BinsLike
from fourfold.inputs.counts import rows_of_table
from fourfold.inputs.options import Task
from fourfold.metrics.catalogue import MetricLike
from fourfold.output import PathName
from fourfold.scale.spilling import DaskClient
from fourfold.types import ArrayLike, Label

# A data frame of any library, a dict of columns, or paths.
Data: TypeAlias = Any
_EACH_MODEL = " One for each model: a mapping of names to outputs, or with `data` a list of columns."


@documented()
def evaluate(
    y_true: ArrayLike = None,
    y_pred: ArrayLike = None,
    *,
    y_score: ArrayLike = None,
    y_proba: ArrayLike = None,
    y_logits: ArrayLike = None,
    y_confidence: ArrayLike = None,
    correct: ArrayLike = None,
    data: Data = None,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    cluster: ArrayLike = None,
    fold: ArrayLike = None,
    repeat: ArrayLike = None,
    within: ArrayLike = None,
    by: ArrayLike = None,
    bins: BinsLike | None = None,
    reference: SegmentLike | None = None,
    row_id: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    threshold: Threshold | None = None,
    lower_is_positive: bool | None = None,
    metrics: Metrics | None = None,
    background: Labels | None = None,
    beta: float | None = None,
    cost_fp: float | ArrayLike = None,
    cost_fn: float | ArrayLike = None,
    costs: ArrayLike = None,
    maximize: MetricLike | None = None,
    subject_to: Constraints | None = None,
    cautious: bool | None = None,
    prevalence: float | None = None,
    confidence_level: float | None = None,
    interval: Interval | None = None,
    resamples: int | None = None,
    random_state: int | None = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    abstain: Labels | None = None,
    recode: Renames | None = None,
    label_separator: str | None = None,
    missing: OnMissing | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    join: PathName | Sequence[PathName] | None = None,
    on: str | None = None,
    in_order: bool | None = None,
    unmatched: OnMissing | None = None,
    memory_limit: int | str | None = None,
    spill_dir: PathName | None = None,
    scheduler: str | DaskClient | None = None,
) -> Report:
    """Report on one model, from its predicted labels, its scores or its probabilities.

    `data` may also name saved states (see `Accumulator`), which need no column names.

    >>> import fourfold as ff
    >>> truth = ["sick", "sick", "sick", "healthy", "healthy"]
    >>> report = ff.evaluate(truth, y_score=[0.9, 0.6, 0.3, 0.4, 0.1], pos_label="sick", subject_to="recall>=1")
    >>> report.threshold, report["precision"].value
    (0.3, 0.75)
    """
    return jobs.run_report(parse_request(locals()))


@documented(
    y_pred="Predicted labels." + _EACH_MODEL,
    y_score="Scores." + _EACH_MODEL,
    y_proba="Probabilities." + _EACH_MODEL,
    y_logits="Logits." + _EACH_MODEL,
    correct="Whether each answer was right." + _EACH_MODEL,
)
def compare(
    y_true: ArrayLike = None,
    y_pred: ArrayLike = None,
    *,
    y_score: ArrayLike = None,
    y_proba: ArrayLike = None,
    y_logits: ArrayLike = None,
    y_confidence: ArrayLike = None,
    correct: ArrayLike = None,
    data: Data = None,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    cluster: ArrayLike = None,
    fold: ArrayLike = None,
    repeat: ArrayLike = None,
    within: ArrayLike = None,
    by: ArrayLike = None,
    bins: BinsLike | None = None,
    reference: SegmentLike | None = None,
    row_id: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    threshold: Threshold | None = None,
    lower_is_positive: bool | None = None,
    metrics: Metrics | None = None,
    background: Labels | None = None,
    beta: float | None = None,
    cost_fp: float | ArrayLike = None,
    cost_fn: float | ArrayLike = None,
    costs: ArrayLike = None,
    maximize: MetricLike | None = None,
    subject_to: Constraints | None = None,
    cautious: bool | None = None,
    prevalence: float | None = None,
    confidence_level: float | None = None,
    interval: Interval | None = None,
    resamples: int | None = None,
    random_state: int | None = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    abstain: Labels | None = None,
    recode: Renames | None = None,
    label_separator: str | None = None,
    missing: OnMissing | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    join: PathName | Sequence[PathName] | None = None,
    on: str | None = None,
    in_order: bool | None = None,
    unmatched: OnMissing | None = None,
    memory_limit: int | str | None = None,
    spill_dir: PathName | None = None,
    scheduler: str | DaskClient | None = None,
) -> Comparison:
    """Say whether models on the same rows are better or worse than the first, the baseline.

    >>> import fourfold as ff
    >>> truth = [0, 1] * 30
    >>> print(ff.compare(truth, y_pred={"old": [0, 1, 1, 0] * 15, "new": truth}).verdict)  # doctest: +ELLIPSIS
    new is better than old: accuracy +0.500 (...).
    """
    return jobs.run_comparison(parse_request(locals()))


@documented(
    min="The least that each metric may be, as in {'recall': 0.9}.",
    max="The most that each metric may be, as in {'fpr': 0.05}.",
    baseline="For `max_drop`: another model's outputs, of the same kind; or a report on other rows, or its .json file.",
    max_drop="How much worse than the baseline each metric may be, as in {'roc_auc': 0.01}.",
    max_gap="How far apart any two segments may be in each metric, as in {'recall': 0.1}. Given a `reference`, it is "
    "one of the two.",
    min_ratio="The least that the lower of the two may be as a share of the higher, as in {'flag_rate': 0.8}.",
    inconclusive="'pass' or 'fail' settles the conditions whose interval straddles the bound.",
    missing="'drop' leaves out the rows whose truth is missing. A missing output is refused in any case.",
)
def check(
    y_true: ArrayLike = None,
    y_pred: ArrayLike = None,
    *,
    min: Bounds | None = None,
    max: Bounds | None = None,
    baseline: ArrayLike = None,
    max_drop: Bounds | None = None,
    max_gap: Bounds | None = None,
    min_ratio: Bounds | None = None,
    inconclusive: Literal["pass", "fail"] | None = None,
    y_score: ArrayLike = None,
    y_proba: ArrayLike = None,
    y_logits: ArrayLike = None,
    y_confidence: ArrayLike = None,
    correct: ArrayLike = None,
    data: Data = None,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    cluster: ArrayLike = None,
    fold: ArrayLike = None,
    repeat: ArrayLike = None,
    within: ArrayLike = None,
    by: ArrayLike = None,
    bins: BinsLike | None = None,
    reference: SegmentLike | None = None,
    row_id: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    threshold: Threshold | None = None,
    lower_is_positive: bool | None = None,
    metrics: Metrics | None = None,
    background: Labels | None = None,
    beta: float | None = None,
    cost_fp: float | ArrayLike = None,
    cost_fn: float | ArrayLike = None,
    costs: ArrayLike = None,
    maximize: MetricLike | None = None,
    subject_to: Constraints | None = None,
    cautious: bool | None = None,
    prevalence: float | None = None,
    confidence_level: float | None = None,
    interval: Interval | None = None,
    resamples: int | None = None,
    random_state: int | None = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    abstain: Labels | None = None,
    recode: Renames | None = None,
    label_separator: str | None = None,
    missing: OnMissing | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    join: PathName | Sequence[PathName] | None = None,
    on: str | None = None,
    in_order: bool | None = None,
    unmatched: OnMissing | None = None,
    memory_limit: int | str | None = None,
    spill_dir: PathName | None = None,
    scheduler: str | DaskClient | None = None,
) -> Check:
    """Gate a model: a condition passes when its whole interval meets the bound, and fails when none of it does.

    With `by`, each condition must hold in every segment too.

    >>> import fourfold as ff
    >>> ff.check([0, 1] * 5, [0, 1] * 5, min={"recall": 0.9}).status  # perfect, but on ten rows
    'inconclusive'
    """
    return jobs.run_gate(
        parse_request(locals()), GateOptions(min, max, baseline, max_drop, inconclusive, max_gap, min_ratio)
    )


@documented(
    "diagnose does not take it. Use evaluate for that.",
    features="The columns to search, of any type: names in `data`, by default all its other columns; or a frame, a "
    "matrix or a mapping of arrays. A missing value is a value like any other.",
    baseline="Another model's outputs, of the same kind. The search is then for where this model got worse.",
    worst_rows="How many of the worst rows to list in the text, the JSON and the page, which by default hold none.",
    metrics="The first is searched by, and the others are given for each segment. By default it is the cost if there "
    "are prices, else the AUC if there are scores, else accuracy.",
    confidence_level="0.95 by default: chance alone then gives a finding at most 5% of the time.",
    random_state="The seed of the split into rows to search and rows to test on; 0 by default.",
    memory_limit="Bytes, or a size such as '1GB', for the whole process. Rows beyond it are refused.",
)
def diagnose(
    y_true: ArrayLike = None,
    y_pred: ArrayLike = None,
    *,
    features: ArrayLike = None,
    baseline: ArrayLike = None,
    worst_rows: int | None = None,
    y_score: ArrayLike = None,
    y_proba: ArrayLike = None,
    y_logits: ArrayLike = None,
    y_confidence: ArrayLike = None,
    correct: ArrayLike = None,
    data: Data = None,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    cluster: ArrayLike = None,
    row_id: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    threshold: Threshold | None = None,
    lower_is_positive: bool | None = None,
    metrics: Metrics | None = None,
    background: Labels | None = None,
    beta: float | None = None,
    cost_fp: float | ArrayLike = None,
    cost_fn: float | ArrayLike = None,
    costs: ArrayLike = None,
    maximize: MetricLike | None = None,
    subject_to: Constraints | None = None,
    cautious: bool | None = None,
    confidence_level: float | None = None,
    random_state: int | None = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    abstain: Labels | None = None,
    recode: Renames | None = None,
    label_separator: str | None = None,
    missing: OnMissing | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    join: PathName | Sequence[PathName] | None = None,
    on: str | None = None,
    in_order: bool | None = None,
    unmatched: OnMissing | None = None,
    memory_limit: int | str | None = None,
    spill_dir: PathName | None = None,
) -> Diagnosis:
    """Find the segments in which a model is weak: one or two conditions on other columns.

    Half of the rows, or of the clusters, are searched. What is found there is tested and measured on the other half.

    >>> import numpy as np, fourfold as ff
    >>> truth, age = np.arange(2000) % 2, np.arange(2000) // 40 + 30
    >>> guess = np.where((age >= 71) & (np.arange(2000) % 5 < 2), 1 - truth, truth)
    >>> ff.diagnose(truth, guess, features={"age": age}).segments[0].name
    'age >= 71'
    """
    return jobs.run_diagnosis(parse_request(locals()), baseline, worst_rows)


@documented(
    "A ready table has no rows: leave it out, or use evaluate.",
    matrix="A square table of counts with the truth in rows, in the order of `labels`.",
    tp="The true positives: positives found.",
    fp="The false positives: false alarms.",
    fn="The false negatives: misses.",
    tn="The true negatives: negatives cleared.",
    cost_fp="The price of a false alarm. Given one price, the other is 1.",
    cost_fn="The price of a miss.",
)
def from_counts(
    matrix: ArrayLike = None,
    *,
    tp: int | None = None,
    fp: int | None = None,
    fn: int | None = None,
    tn: int | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    metrics: Metrics | None = None,
    background: Labels | None = None,
    beta: float | None = None,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    costs: ArrayLike = None,
    prevalence: float | None = None,
    confidence_level: float | None = None,
    interval: Interval | None = None,
    resamples: int | None = None,
    random_state: int | None = None,
) -> Report:
    """Report on a ready confusion matrix: four counts, or a square table.

    >>> import fourfold as ff
    >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000)["recall"].value
    0.8
    >>> ff.from_counts([[30, 10], [20, 40]], labels=["cat", "dog"], pos_label="cat")["precision"].value
    0.6
    """
    rows = rows_of_table(matrix, {"tp": tp, "fp": fp, "fn": fn, "tn": tn}, labels, pos_label)
    return jobs.run_report(parse_request(locals() | rows))


@documented("choose_threshold gives one number: leave it out, or use evaluate.")
def choose_threshold(
    y_true: ArrayLike = None,
    y_score: ArrayLike = None,
    *,
    y_proba: ArrayLike = None,
    y_logits: ArrayLike = None,
    data: Data = None,
    sample_weight: ArrayLike = None,
    count: ArrayLike = None,
    cluster: ArrayLike = None,
    pos_label: Label | None = None,
    labels: ArrayLike = None,
    lower_is_positive: bool | None = None,
    beta: float | None = None,
    cost_fp: float | ArrayLike = None,
    cost_fn: float | ArrayLike = None,
    costs: ArrayLike = None,
    maximize: MetricLike | None = None,
    subject_to: Constraints | None = None,
    cautious: bool | None = None,
    prevalence: float | None = None,
    confidence_level: float | None = None,
    task: Task | None = None,
    class_axis: int | None = None,
    ignore: Labels | None = None,
    recode: Renames | None = None,
    missing: OnMissing | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    join: PathName | Sequence[PathName] | None = None,
    on: str | None = None,
    in_order: bool | None = None,
    unmatched: OnMissing | None = None,
    memory_limit: int | str | None = None,
    spill_dir: PathName | None = None,
    scheduler: str | DaskClient | None = None,
) -> float:
    """Give only the threshold that `evaluate` would choose. An infinite one means flagging nobody.

    >>> import fourfold as ff
    >>> ff.choose_threshold([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9], cost_fn=5)
    0.4
    """
    return jobs.run_threshold_choice(parse_request(locals()))
