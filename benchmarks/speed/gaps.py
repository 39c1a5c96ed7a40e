"""Gaps between segments, and bins, beside fairlearn and Polars. The peers give values without intervals."""

import numpy as np
import polars as pl
from fairlearn.metrics import equal_opportunity_difference
from samples import Sample
from timing import Case

import fourfold as ff


def gap_cases():
    sample = Sample(10**6)
    frame = pl.DataFrame({"y": sample.flags, "said": sample.flagged})
    recall = ((pl.col("y") & pl.col("said")).sum() / pl.col("y").sum()).alias("recall")
    for count in (4, 1000):
        segment = sample.groups(count)

        def gate(segment=segment):
            return ff.check(sample.flags, sample.flagged, by=segment, max_gap="recall=0.1").conditions[0].estimate.value

        def fairlearn(segment=segment):
            return equal_opportunity_difference(sample.truth, sample.predicted, sensitive_features=segment)

        yield Case(f"`check`, largest gap among {count:,} segments", sample.rows, gate, {"fairlearn": fairlearn}, 10)

    days = np.datetime64("2024-01-01") + sample.groups(730)
    dated = frame.with_columns(day=pl.Series(days))

    def by_month():
        report = ff.evaluate(sample.flags, sample.flagged, by=days, bins="month", metrics="recall")
        return min(group["recall"].value for group in report.groups)

    def polars():
        return dated.group_by(pl.col("day").dt.truncate("1mo")).agg(recall)["recall"].min()

    yield Case("`evaluate`, recall by month", sample.rows, by_month, {"Polars": polars}, 1)
