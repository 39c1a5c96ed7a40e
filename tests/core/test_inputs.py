"""Every kind of array gives the same answer, and every kind of bad input a clear refusal."""

import json
import subprocess
import sys
import tracemalloc
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fourfold as ff
from fourfold.inputs.batch import Excluded, Slot, join_batches
from fourfold.inputs.checking import check_batch
from fourfold.inputs.options import InputOptions
from fourfold.inputs.table import Column
from fourfold.sklearn import roc_auc_score

TRUTH, SCORES = [0, 1, 0, 1, 1, 0, 0], [0.125, 0.875, 0.5, 0.375, 1.0, 0.25, 0.625]
WORDS = ["sick" if each else "well" for each in TRUTH]
AUC = 10 / 12


def read_only(values):
    array = np.array(values)
    array.flags.writeable = False
    return array


FORMS = {
    "tuple": tuple,
    "generator": iter,
    "read-only": read_only,
    "strided": lambda values: np.repeat(values, 2)[::2],
    "column": lambda values: np.array(values)[:, None],
    "nested lists": lambda values: [[each] for each in values],
    "objects": lambda values: np.array(values, object),
    "masked": np.ma.array,
    "pandas": pd.Series,
    "pandas index": pd.Index,
    "pandas frame": lambda values: pd.DataFrame({"only": values}),
    "nullable": lambda values: pd.Series(values).convert_dtypes(),
    "arrow-backed": lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda values: pd.Series(pd.Categorical(values, sorted(set(values), reverse=True))),
    "bare categorical": pd.Categorical,
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"only": values}),
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([values[:3], values[3:]]),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_column(form):
    assert ff.roc_auc(form(TRUTH), form(SCORES)) == AUC
    assert ff.roc_auc(form([bool(each) for each in TRUTH]), SCORES) == AUC
    assert ff.roc_auc(form(WORDS), SCORES, pos_label="sick") == AUC
    assert ff.accuracy(form(WORDS), WORDS) == 1


@pytest.mark.parametrize("form", [form for name, form in FORMS.items() if "categorical" not in name])
@pytest.mark.parametrize("column", ["numbers", "words", "scores"])
def test_a_gap_is_refused_or_counted_in_every_form(form, column):
    given = {"numbers": TRUTH, "words": WORDS, "scores": SCORES}[column]
    gapped = [*given[:2], None, *given[3:]]

    def report(**options):
        truth, scores = (TRUTH, form(gapped)) if column == "scores" else (form(gapped), SCORES)
        return ff.evaluate(truth, y_score=scores, pos_label="sick" if column == "words" else 1, **options)

    with pytest.raises(ff.InputError, match=r"is missing .* at row 2"):
        report()
    dropped = report(missing="drop")
    assert (dropped.rows, dropped.source.dropped, dropped["roc_auc"].value) == (6, 1, 8 / 9)


def test_masked_rows_are_gaps():
    with pytest.raises(ff.InputError, match="row 1"):
        ff.roc_auc(TRUTH, np.ma.masked_equal(SCORES, 0.875))


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["unused", "well", "sick"])])
def test_categories_match_by_value_and_unused_ones_are_no_class(kind):
    other = pd.Categorical(WORDS, ["well", "never", "sick"])
    assert ff.evaluate(pl.Series(WORDS, dtype=kind), other, pos_label="sick").confusion.tolist() == [[4, 0], [0, 3]]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_tensors(dtype):
    torch = pytest.importorskip("torch")
    scores = torch.tensor(SCORES, dtype=getattr(torch, dtype), requires_grad=True)
    assert ff.roc_auc(torch.tensor(TRUTH), scores) == AUC
    assert ff.roc_auc(list(torch.tensor(TRUTH)), list(scores.detach().double())) == AUC


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_jax_arrays(dtype):
    jnp = pytest.importorskip("jax.numpy")
    assert ff.roc_auc(jnp.array(TRUTH), jnp.array(SCORES, dtype)) == AUC


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_frames(frame):
    data = frame({"Label": WORDS, "score": SCORES, "site": list("aabbaab")})
    report = ff.evaluate(data=data, pos_label="sick", by="site")
    assert (report["roc_auc"].value, report.source.guessed, len(report.groups)) == (AUC, ("y_true", "y_score"), 2)
    with pytest.raises(ff.InputError, match="Did you mean 'score'"):
        ff.evaluate("label", y_score="scroe", data=data)


@pytest.mark.parametrize("dtype", ["U", "S", object, np.dtypes.StringDType()])
def test_many_text_labels(dtype):
    codes = np.random.default_rng(0).integers(3000, size=(2, 20_000))
    codes[1, ::2] = codes[0, ::2]
    text = np.char.add("class ", codes.astype(str)).astype(dtype)
    with pytest.warns(ff.UndefinedMetricWarning):
        assert ff.precision(*text, average="macro") == pytest.approx(ff.precision(*codes, average="macro"))


@pytest.mark.parametrize(
    "labels", [(-128, 0, 127), (-(2**63), 0, 2**63 - 1), (5, 1000, 70_000), (2**63, 2**64 - 1, 2**63 + 1)]
)
def test_integer_labels_far_apart(labels):
    values = np.array(labels, np.int8 if labels[0] == -128 else np.uint64 if labels[0] == 2**63 else np.int64)
    assert ff.accuracy(values[[0, 1, 2, 2]], values[[0, 2, 2, 1]]) == 0.5


def test_scores_are_never_rounded():
    assert ff.roc_auc([0, 1], [2**62, 2**62 + 1]) == 1
    assert ff.roc_auc([0, 1], [Decimal("0.1"), Decimal("0.2")]) == 1
    assert ff.evaluate([0, 1], y_score=[2**62, 2**62 + 1], maximize="f1").threshold == 2**62 + 1
    below, above = np.float32(0.22), np.nextafter(np.float32(0.22), np.float32(1))
    assert ff.evaluate([0, 1], y_score=np.array([below, above]), threshold=0.22)["accuracy"].value == 1
    with pytest.raises(ff.InputError, match="64 bits cannot tell apart"):
        ff.roc_auc([0, 1, 0], [2**62, 2**62 + 1, 0.5])


PROBA = {"cat": [0.7, 0.2, 0.3], "dog": [0.2, 0.7, 0.4], "eel": [0.1, 0.1, 0.3]}


@pytest.mark.parametrize("name", ["{}", "p_{}", "P({})", "{}_prob"])
def test_probabilities_bind_by_name(name):
    frame = pd.DataFrame({name.format(label): PROBA[label] for label in ("eel", "cat", "dog")})
    assert ff.evaluate(["cat", "dog", "eel"], y_proba=frame).confusion.tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]


def test_numbered_probabilities_and_a_class_without_rows():
    data = {"y": [10, 12], "p_12": [0.1, 0.6], "p_10": [0.8, 0.2], "p_11": [0.1, 0.21]}
    report = ff.evaluate("y", y_proba="p_*", data=data)
    assert (report.labels, report["accuracy"].value) == ((10, 11, 12), 1)


def test_multilabel_columns_pair_by_name():
    data = {"is_a": [1, 0, 1], "is_b": [0, 0, 1], "p_b": [0.1, 0.2, 0.9], "p_a": [0.8, 0.1, 0.7]}
    report = ff.evaluate(["is_a", "is_b"], y_proba=["p_b", "p_a"], data=data)
    assert (report.task, report["subset_accuracy"].value) == ("multilabel", 1)


THREE = {"y_true": [0, 1, 2], "y_pred": [0, 1, 1]}
TWO = {"y_true": TRUTH, "y_score": SCORES}
REFUSALS = [
    ({"y_true": [0, 1], "y_pred": [0]}, "y_true has 2 rows but y_pred has 1"),
    ({"y_true": [], "y_pred": []}, "no rows"),
    ({**TWO, "sample_weight": [0] * 7}, "no rows"),
    ({"y_true": [0, 1, 0, 2, 1], "y_score": range(5)}, r"y_true holds 2, a third class, at row 3"),
    ({"y_true": WORDS, "y_score": SCORES}, "'sick', 'well'. Say which class is positive"),
    ({"y_true": [1, 2], "y_score": [1, 2]}, "Say which class is positive"),
    ({"y_true": WORDS, "y_score": SCORES, "pos_label": "sik"}, "Did you mean 'sick'"),
    ({"y_true": ["sick"], "y_score": [1], "pos_label": "Sick"}, "not among the labels"),
    ({"y_true": [*WORDS, "Sick"], "y_pred": [*WORDS, "sick"]}, "'Sick', a stray spelling of 'sick', at row 7"),
    ({"y_true": [*WORDS, "sick."], "y_score": [*SCORES, 1], "pos_label": "sick"}, "stray spelling"),
    ({"y_true": ["sick", "sick", "Sick"], "y_score": [1, 2, 3], "pos_label": "sick"}, "'Sick', a stray spelling"),
    ({"y_true": [0, "1"], "y_pred": [0, 1]}, "mixes numbers and text"),
    ({"y_true": [0, 1], "y_pred": ["0", "1"]}, "numbers never match text"),
    ({"y_true": ["yes", "no"], "y_pred": ["1", "0"]}, "shares no label"),
    ({"y_true": TRUTH, "y_pred": SCORES}, "looks like a score"),
    ({"y_true": TRUTH, "y_score": WORDS}, "'well', which is not a number, at row 0"),
    ({"y_true": [0, 1], "y_score": [1j, 2j]}, "not a number"),
    ({"y_true": [0, 1], "y_score": np.array([0, 1], "M8[D]")}, "not a number"),
    ({"y_true": {0, 1}, "y_pred": [0, 1]}, "is a set"),
    ({"y_true": "label", "y_pred": [0, 1]}, "pass data="),
    ({"y_true": [[0, 1], [1]], "y_pred": [0, 1]}, "differ in length"),
    ({"y_true": np.zeros((2, 2, 2)), "y_pred": [0, 1]}, "has shape"),
    ({"y_true": pd.Series([0, 1]), "y_pred": pd.Series([0, 1], [1, 0])}, "different pandas indexes"),
    ({"y_true": range(500), "y_pred": [0, 1] * 250}, "id column"),
    ({"y_true": np.arange(200_000), "y_pred": np.arange(200_000)}, "limit is 100,000 classes"),
    ({"y_true": np.arange(200_000) % 2, "y_score": np.ones(200_000), "by": np.arange(200_000)}, "limit is 100,000"),
    ({**THREE, "labels": [0, 1]}, "not in labels"),
    ({**THREE, "pos_label": 1}, "a third class"),
    ({**THREE, "prevalence": 0.1}, "two classes only"),
    ({**THREE, "cost_fn": 2}, "table as costs"),
    ({**THREE, "metrics": "roc_auc"}, "needs scores"),
    ({"y_true": list("abc"), "y_pred": list("abb"), "metrics": "kappa_linear"}, "order of the classes"),
    ({"y_true": [0, 1, 2], "y_proba": [[0.5, 0.1, 0.1]] * 3}, "adds up to 0.7"),
    ({"y_true": [0, 1, 2], "y_proba": [[2, -1, 0]] * 3}, "not a probability"),
    ({"y_true": ["cat", "dog", "fox"], "y_proba": PROBA}, "do not name the classes"),
    ({"y_true": [0, 1], "y_score": [-1, 2], "metrics": "f1"}, "Set a threshold"),
    ({"y_true": TRUTH}, "outputs are missing"),
    ({**TWO, "sample_weight": [1] * 6 + [np.inf]}, "finite and not negative"),
    ({**TWO, "count": [1.5] * 7}, "whole numbers"),
    ({**TWO, "y_pred": TRUTH, "threshold": 0.3}, "predicted labels were given"),
    ({**TWO, "threshold": np.nan}, "threshold is nan"),
    ({**TWO, "threshold": 0.3, "maximize": "f1"}, "not both"),
    ({**TWO, "maximize": "roc_auc"}, "cannot choose a threshold"),
    ({**TWO, "metrics": ["recal"]}, "Did you mean 'recall'"),
    ({**TWO, "cost_fn": -1}, "not negative, such as 1"),
    ({**TWO, "prevalence": 1}, "between 0 and 1, such as 0.01"),
    ({**TWO, "subject_to": "precision=>0.9"}, "as in 'precision>=0.9'"),
    ({**TWO, "subject_to": "precision>=90"}, "0.9 or 90%"),
    ({**TWO, "confidence_level": 95}, "such as 0.95"),
    ({**TWO, "interval": "bootstap"}, "Did you mean 'bootstrap'"),
    ({**TWO, "interval": "exact", "cluster": range(7)}, "independent rows"),
    ({**TWO, "missing": "skip"}, "Give 'drop'"),
    ({**TWO, "sheet": "a"}, "is for files"),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_refusals(call, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(**call)


def test_many_classes_need_an_average_and_a_mistyped_keyword_is_an_error():
    with pytest.raises(ff.InputError, match="average='macro'"):
        ff.f1(**THREE)
    with pytest.raises(TypeError, match="Did you mean 'threshold'"):
        ff.evaluate(**TWO, treshold=0.3)


def test_plain_functions_take_probabilities_by_either_name():
    assert ff.brier(TRUTH, y_proba=SCORES) == ff.brier(TRUTH, y_score=SCORES) == pytest.approx(72 / 64 / 7)


def test_similar_labels_among_many_classes_get_a_note():
    assert "similar_labels" in [note.code for note in ff.evaluate(list("aAbc"), list("aAbc")).notes]


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_follows_the_classes_and_not_their_square():
    truth = np.arange(100_000) % 50_000
    report, peak = peak_bytes(lambda: ff.evaluate(truth, np.roll(truth, 1), metrics=["f1", "mcc"]))
    assert (len(report.classes), report.confusion) == (50_000, None)
    assert peak < 100e6
    assert len(str(report).splitlines()) < 40


@pytest.mark.parametrize("digits", [0, 17])
def test_auc_takes_at_most_16_bytes_a_row(digits):
    random = np.random.default_rng(0)
    truth, scores = random.integers(2, size=4_000_000), random.random(4_000_000).round(digits)
    ff.set_threads(2)
    try:
        assert peak_bytes(lambda: ff.roc_auc(truth, scores))[1] < 16 * len(truth)
    finally:
        ff.set_threads(None)


def test_numpy_is_the_only_library_loaded_for_arrays():
    heavy = "{'scipy', 'polars', 'pandas', 'narwhals', 'rich', 'jinja2', 'matplotlib', 'dask', 'sklearn'}"
    code = f"import sys, fourfold as ff; str(ff.evaluate([0, 1], y_score=[.2, .7])); print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_subclasses_of_frames_keep_their_names_and_indexes():
    frame, series = type("Frame", (pd.DataFrame,), {}), type("Column", (pd.Series,), {})
    assert ff.log_loss(["a", "b"], frame({"b": [0.1, 0.9], "a": [0.9, 0.1]})) == pytest.approx(-np.log(0.9))
    with pytest.raises(ff.InputError, match="different pandas indexes"):
        ff.accuracy(series([0, 1], index=[1, 0]), series([0, 1]))


def test_unusual_column_types():
    assert ff.roc_auc(pl.Series(TRUTH, dtype=pl.Int128), SCORES) == AUC
    assert ff.evaluate(data=pa.record_batch({"label": TRUTH, "score": SCORES}))["auc"].value == AUC
    lists = pd.Series([[1 - each, each] for each in SCORES], dtype=pd.ArrowDtype(pa.list_(pa.float64())))
    assert ff.roc_auc(TRUTH, lists) == AUC
    with pytest.raises(ff.InputError, match="holds no rows yet"):
        ff.roc_auc(pl.col("label"), SCORES)


@pytest.mark.parametrize("name", ["average_precision", "brier", "log_loss", "recall_at_fpr", "ks", "roc_auc"])
def test_two_columns_of_probabilities_are_two_classes(name):
    both = np.column_stack([1 - np.array(SCORES), SCORES])
    assert getattr(ff, name)(TRUTH, both) == pytest.approx(getattr(ff, name)(TRUTH, SCORES))
    assert ff.calibration(TRUTH, both).ece == ff.calibration(TRUTH, SCORES).ece


def test_two_columns_need_a_positive_class_only_where_it_matters():
    both = {"sick": SCORES, "well": 1 - np.array(SCORES)}
    assert ff.brier(WORDS, both) == pytest.approx(ff.brier(TRUTH, SCORES))
    for function, outputs in (
        (ff.average_precision, both),
        (ff.roc_auc, SCORES),
    ):
        with pytest.raises(ff.InputError, match="Say which class is positive"):
            function(WORDS, outputs)


@pytest.mark.parametrize(
    ("truth", "predicted"), [([7], [5]), ([3, 4, 7], [0, 5, 5])], ids=["a total", "subtotals and a total"]
)
def test_rows_of_totals_are_no_classes(truth, predicted):
    truth, predicted = [1] * 7 + [0] * 5 + truth, [1] * 5 + [0] * 7 + predicted
    with pytest.raises(ff.InputError, match="looks like a total of its 0s and 1s, at row 12"):
        ff.evaluate(truth, predicted)
    assert ff.evaluate(truth, predicted, labels=sorted({*truth, *predicted})).task == "multiclass"


def test_a_ready_table_names_its_positive_class_and_has_no_margins():
    cells = {"tp": 20, "fp": 50, "fn": 5, "tn": 1000}
    with pytest.raises(ff.InputError, match="Say which class is positive"):
        ff.from_counts(**cells, labels=["sick", "healthy"])
    for class_spec in ({"pos_label": 0}, {"labels": [1, 0]}, {"labels": ["sick", "well"], "pos_label": "sick"}):
        assert ff.from_counts(**cells, **class_spec).counts._asdict() == cells
    with pytest.raises(ff.InputError, match="'All', hold totals"):
        ff.from_counts(pd.crosstab(np.array(WORDS), np.array(WORDS[::-1]), margins=True))


def test_unknown_keywords_get_a_hint():
    with pytest.raises(TypeError, match=r"no keyword 'positive'\. Did you mean 'pos_label'"):
        ff.roc_curve(TRUTH, SCORES, positive=1)


@pytest.mark.parametrize(
    "scores",
    [
        np.arange(6000) * 7 % 1000 - 500,
        np.arange(6000, dtype=np.uint64) << 51,
        0.5 + np.arange(6000) * 7 % 1000 * 1e-15,
    ],
)
def test_weighted_scores_that_differ_in_few_bits(scores):
    truth, weight = np.arange(6000) % 3 == 0, np.arange(6000) % 5 + 1
    repeated = ff.roc_auc(truth.repeat(weight), scores.repeat(weight))
    assert ff.roc_auc(truth, scores, sample_weight=weight) == pytest.approx(repeated, rel=1e-12)


@pytest.mark.parametrize("last", [-1, 7])
def test_a_third_label_is_seen_after_many_rows_of_two(last):
    truth = np.append(np.tile([-1, 1, 1], 50_000), last)
    assert ff.confusion_matrix(truth, truth).diagonal().tolist() == np.unique(truth, return_counts=True)[1].tolist()


@pytest.mark.parametrize("predicted", [[0, 1, 2, 2], [0, 1, 2, 4], [0, -1, 2, 2]])
def test_classes_counted_from_zero_are_read_as_any_others(predicted):
    truth, predicted = np.array([0, 1, 2, 1]), np.array(predicted)
    assert np.array_equal(ff.confusion_matrix(truth, predicted), ff.confusion_matrix(truth + 10, predicted + 10))


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arrays_on_a_gpu(library):
    module = pytest.importorskip(library)
    if not module.cuda.is_available():
        pytest.skip("there is no GPU")
    moved = partial(module.tensor, device="cuda") if library == "torch" else module.array
    truth, scores, total = moved(TRUTH), moved(SCORES), ff.Accumulator()
    for _ in range(3):
        total.update(truth, y_score=scores)
    assert ff.roc_auc(truth, scores) == ff.roc_auc(list(truth), list(scores)) == total.report()["auc"].value == AUC
    assert ff.evaluate(truth, y_score=scores, by=truth * 0, sample_weight=truth * 0 + 2)["auc"].value == AUC
    assert roc_auc_score(truth, scores) == AUC


def test_long_lists_and_large_matrices():
    random = np.random.default_rng(0)
    truth, scores = random.integers(15, size=150_000), random.random((150_000, 15))
    by_class = [ff.roc_auc(truth == index, scores[:, index]) for index in range(15)]
    assert ff.roc_auc(truth, scores, average=None).tolist() == by_class
    assert ff.roc_auc((truth == 0).tolist(), scores[:, 0].tolist()) == by_class[0]


def test_what_only_looks_like_a_total_is_accepted(cli):
    points = np.repeat([0, 1, 3], [25, 30, 20])
    assert ff.evaluate(points, points[::-1]).labels == (0, 1, 3)
    assert ff.from_counts([[40, 10], [5, 45]], labels=["none", "all"], pos_label="all")["recall"].value == 0.9
    for labels in ("0,1", "1,0", "true,false"):
        out = cli("counts", "--tp", 20, "--fp", 50, "--fn", 5, "--tn", 1000, "--labels", labels, "--json")[1]
        assert json.loads(out)["metrics"]["recall"]["value"] == 0.8


def test_calibration_counts_in_the_weights_given():
    weight = 1e45 * np.arange(1, 8)
    assert ff.calibration(TRUTH, SCORES, sample_weight=weight).binned.mass.sum() == pytest.approx(weight.sum())


def test_what_a_pytorch_head_may_hand_over_is_not_misread():
    """The second logit alone ranks these rows backwards, and -100 would take the first column."""
    with pytest.raises(ff.InputError, match="as y_logits"):
        ff.evaluate([0, 0, 1, 1], y_score=[[5, 4], [4, 3], [0, 1], [1, 2.0]])
    with pytest.raises(ff.InputError, match="-100, which usually marks rows to ignore"):
        ff.evaluate([0, 1, 2, -100], y_proba=np.eye(4)[[0, 1, 2, 0]])
    with pytest.raises(ff.InputError, match="Set one against the rest"):
        ff.roc_curve([0, 1, 2], np.eye(3))


def test_a_batch_records_which_dropped_rows_the_model_chose():
    given = {
        Slot("truth"): [0, None, 1, None, 1, 0],
        Slot("score"): [0.1, np.nan, np.nan, 0.4, np.nan, 0.2],
        Slot("weight"): [1, 1, 1, 1, 0, 1],
        Slot("by", "site"): ["a", "b", "a", None, "c", "a"],
    }
    batch = check_batch({slot: Column(slot.role, each) for slot, each in given.items()}, InputOptions(missing="drop"))
    assert (batch.rows, batch.excluded) == (2, Excluded(4, 1, frozenset({("a",), ("b",)})))
    assert join_batches([batch, batch]).excluded == Excluded(8, 2, batch.excluded.segments)
