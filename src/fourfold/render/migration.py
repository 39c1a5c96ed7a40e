"""Bringing the JSON of release 0.1.0 up to date, by working out what it did not record.

Its labels and segment values stay text, since it did not say which were numbers.
"""

import re
from collections.abc import Iterator
from math import inf

from fourfold.errors import InputError
from fourfold.evaluation.findings import MetricInfo, metric_info
from fourfold.metrics.catalogue import find_metric
from fourfold.render.codecs import Data

# How the usual list of metrics began, for each task and without a threshold.
_USUAL_STARTS = (
    ["accuracy", "baseline_accuracy", "balanced_accuracy"],
    ["subset_accuracy", "hamming_loss", "precision"],
    ["roc_auc", "average_precision"],
)
_SENTENCE_STARTS = r"Accuracy \d|Its errors cost|(?:Mean )?AUC \d|About [\d,]+ rows"
_MERGEABLE_NOTE = r"(?P<metric>\S+) is (?:undefined: (?P<reason>.*)|set to 0: .*)\."


def migrated(data: Data) -> Data:
    """Return a result's data with the keys that later releases added. Data that names its `result` is current."""
    if "result" in data:
        return data
    return _check(data) if "conditions" in data else _comparison(data) if "models" in data else _report(data)


def _check(data: Data) -> Data:
    return data | {
        "result": "check",
        "conditions": list(map(_estimate, data["conditions"])),
        "report": _report(data["report"]),
        "comparison": data["comparison"] and _comparison(data["comparison"]),
    }


def _comparison(data: Data) -> Data:
    for part in (data, *data["groups"]):
        part["differences"] = list(map(_estimate, part["differences"]))
        for cheaper in (each for found in part["dominance"] for each in found["cheaper"]):
            cheaper["high"] = inf if cheaper["high"] is None else cheaper["high"]
    starts = "|".join([_SENTENCE_STARTS, *(f"{re.escape(name)} (?:is|against) " for name in data["models"])])
    leads = [each for each in data["differences"] if each["metric"] == data["lead"]]
    about = dict(_about(data["models"][data["baseline"]]))[data["lead"]]
    gains = {data["baseline"]: 0} | {each["model"]: each["value"] or 0 for each in leads}
    ranking = sorted(gains, key=gains.__getitem__, reverse=about.higher_is_better)
    # Only the tests against the baseline were kept.
    beaten = {each["model"] for each in leads if each["verdict"] == "worse"}
    beaten |= {data["baseline"] for each in leads if each["verdict"] == "better"}
    return data | {
        "result": "comparison",
        "ranking": ranking,
        "contenders": [name for name in ranking if name not in beaten],
        "sentences": re.split(rf"(?<=[\w)]\.) (?={starts})", data["verdict"]),
        "models": {name: _report(report) for name, report in data["models"].items()},
        "notes": list(map(_note, data["notes"])),
    }


def _report(data: Data) -> Data:
    for part in (data, *data["classes"].values(), *data["groups"]):
        for key in {"metrics", "expected"} & part.keys():
            part[key] = {name: _estimate(each) for name, each in part[key].items()}
        if part.get("curves"):
            thresholds = part["curves"]["sweep"]["thresholds"]
            thresholds[:] = [
                each if each is not None else inf if at < 2 else -inf for at, each in enumerate(thresholds)
            ]
    decision, binary = data["decision"], data["task"] == "binary"
    if decision["threshold_high"] is None and (decision["threshold_low"] is not None or "reason" in data):
        decision["threshold_high"] = inf if decision["goal"] else None
    if decision["threshold_low"] is None and decision["threshold_high"] is not None:
        decision["threshold_low"] = inf if decision["threshold_high"] == inf else -inf
    threshold = float(data["reason"].split()[-1]) if "reason" in data else data["threshold"]
    counts = [*(data["confusion"] or [[]])[0], *(each["support"] for each in data["classes"].values())]
    flagged = binary and any(row[data["labels"].index(data["positive"])] for row in data["confusion"] or ())
    return data | {
        "result": "report",
        "threshold": threshold,
        "flags_nobody": threshold == inf and not flagged,
        "by_weight": "weights" in data["design"] or any(isinstance(each, float) for each in counts),
        "priced_by_row": binary and decision["cost_fn"] is None and {"cost", "baseline_cost"} <= data["metrics"].keys(),
        "sentences": re.split(rf"(?<=\.) (?={_SENTENCE_STARTS})", data["verdict"]),
        "metrics_named": _are_named(list(data["metrics"])),
        "lead": _lead(data),
        "about": {name: about._asdict() for name, about in _about(data)},
        "notes": list(map(_note, data["notes"])),
    }


def _estimate(data: Data) -> Data:
    """Put back the infinities, which were written as null like undefined values."""
    value, low, high, reason = data["value"], data["low"], data["high"], data.get("reason") or ""
    if value is None and reason.startswith("infinite"):
        value = inf
    if "no finite limit" in reason:
        data = {key: each for key, each in data.items() if key != "reason"}
    elif low is None and high is None:
        return data | {"value": value}
    return data | {"value": value, "low": -inf if low is None else low, "high": inf if high is None else high}


def _note(data: Data) -> Data:
    """Recover the facts of the notes that are merged when they say the same of several metrics."""
    found = re.fullmatch(_MERGEABLE_NOTE, data["message"]) if data["code"] in ("undefined", "zero_division") else None
    if found is None:
        return data
    facts = {"reason": found["reason"]} if found["reason"] else {"labels": []}
    return data | {"arguments": {"metrics": [found["metric"]], **facts}}


def _are_named(names: list[str]) -> bool:
    return not any(names[: len(start)] == start for start in _USUAL_STARTS)


def _lead(data: Data) -> str:
    """The first metric named; of the usual ones, the goal's or the first in an order of preference."""
    names: list[str] = list(data["metrics"])
    if _are_named(names):
        return names[0]
    if goal := data["decision"]["goal"]:
        return str(goal.split()[2])
    return next(name for name in ("cost", "roc_auc", "accuracy", "f1") if name in names)


def _about(data: Data) -> Iterator[tuple[str, MetricInfo]]:
    """Describe each metric from the catalogue. One that is not in it was a user's formula."""
    for name in data["metrics"]:
        try:
            metric = find_metric("cost" if name == "cheapest_cost" else name)
        except InputError:
            yield name, MetricInfo("", -inf, inf, higher_is_better=True, custom=True)
            continue
        about = metric_info(metric, () if name == "cheapest_cost" else data["metrics"], data["task"])
        yield name, about if data["task"] == "multiclass" else about._replace(high=metric.binary_high or metric.high)
