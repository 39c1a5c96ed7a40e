"""The peers, each called its fastest way. Conversions that a peer needs are made before the clock starts."""

import json

import numpy as np
import polars as pl
import polars_ds as pds
import rapidstats
import scors
from timing import Process


def ranking(name, flags, scores, weights=None):
    """scors and rapidstats for roc_auc or average_precision."""
    floats = np.ascontiguousarray(scores if scores.dtype.kind == "f" and weights is None else scores.astype(float))
    return {
        "scors": lambda: getattr(scors, name)(flags, floats, weights=weights),
        "rapidstats": lambda: getattr(rapidstats.metrics, name)(flags, scores, weights),
    }


def auc_by_class(truth, proba):
    return {"scors": lambda: np.mean([scors.roc_auc(truth == k, proba[:, k].copy()) for k in range(proba.shape[1])])}


def auc_by_segment(sample, segment):
    frame = pl.DataFrame({"y": sample.truth.astype(np.uint32), "s": sample.scores, "g": segment})
    return {"polars-ds": lambda: frame.group_by("g").agg(pds.query_roc_auc("y", "s").alias("auc"))["auc"].mean()}


def our_command(*words):
    def auc(text):
        result = json.loads(text)
        return next(iter(result.get("models", {"": result.get("report", result)}).values()))["metrics"]["roc_auc"][
            "value"
        ]

    return Process("-m", "fourfold", *words, "--json", read=auc)


def pandas_script(path):
    code = (
        f"import pandas, sklearn.metrics as m; d = pandas.read_csv({str(path)!r}); "
        "m.classification_report(d.label, d.score >= .5); m.average_precision_score(d.label, d.score); "
        "print(m.roc_auc_score(d.label, d.score))"
    )
    return {"pandas + scikit-learn": Process("-c", code)}


def delong_script(path):
    code = (
        f"import polars, MLstatkit; d = polars.read_parquet({str(path)!r}); "
        "print(MLstatkit.Delong_test(*(d[c].to_numpy() for c in ('label', 'score', 'rival')), return_ci=False)[2])"
    )
    return {"Polars + MLstatkit": Process("-c", code)}


def polars_script(path, scores=("score",)):
    code = f"import polars, rapidstats as r; d = polars.read_{path.suffix[1:]}({str(path)!r})\n"
    code += f"for s in {scores[::-1]}:\n"
    code += "  r.metrics.average_precision(d['label'], d[s]); a = r.metrics.roc_auc(d['label'], d[s])\n"
    return {"Polars + rapidstats": Process("-c", code + "print(a)")}
