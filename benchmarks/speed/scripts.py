"""What a user of Polars would write where no library has the feature. Each gives one number, without an interval.

As a command: python scripts.py FUNCTION FILE.parquet. The columns are named after fourfold's keywords.
"""

import sys

import polars as pl

truth, predicted, score = pl.col("y_true"), pl.col("y_pred"), pl.col("y_score")
_recall = ((truth & predicted).sum() / truth.sum()).alias("recall")
SPELLINGS = {"Yes.": "yes", "No.": "no", "YES": "yes"}


def _auc(flags, scores):
    import rapidstats

    return rapidstats.metrics.roc_auc(flags, scores)


def auc_of_logits(frame):
    return _auc(frame["y_true"], frame["y_logits"])


def auc_of_distances(frame):
    return _auc(frame["y_true"], -frame["y_score"])


def auc_of_confidences(frame):
    confidence = pl.col("y_confidence")
    return _auc(frame["y_true"], frame.select(pl.when(predicted).then(confidence).otherwise(1 - confidence))[:, 0])


def mean_auc(frame):
    """The mean AUC in the groups that the columns after the first two make, from each one's sum of ranks."""
    found, rows = pl.col("found").cast(pl.Float64), pl.col("rows")
    groups = frame.group_by(frame.columns[2:]).agg(
        ranks=score.rank().filter(truth).sum(), found=truth.sum(), rows=pl.len()
    )
    auc = (pl.col("ranks") - found * (found + 1) / 2) / (found * (rows - found))
    return groups.filter(found > 0, found < rows).select(auc.mean()).item()


def macro_f1(frame):
    """Over the classes of the truth, so that any other answer is an abstention."""
    cells = frame.group_by(truth, predicted).len().rows()
    classes = {own for own, _, _ in cells}
    right = {own: rows for own, said, rows in cells if own == said}
    return sum(2 * right.get(k, 0) / sum(cell[2] * cell[:2].count(k) for cell in cells) for k in classes) / len(classes)


def recoded_accuracy(frame):
    return frame.select((predicted.replace(SPELLINGS) == truth).mean()).item()


def micro_f1_of_tags(frame):
    tags, said = truth.str.split("|"), predicted.str.split("|")
    return frame.select(
        2 * tags.list.set_intersection(said).list.len().sum() / (tags.list.len() + said.list.len()).sum()
    ).item()


def _gap(frame, segment):
    recalls = frame.group_by(segment).agg(_recall)["recall"]
    return recalls.max() - recalls.min()


def recall_gap(frame):
    return _gap(frame, "by")


def recall_gap_by_month(frame):
    return _gap(frame, pl.col("by").dt.truncate("1mo"))


def recall_gap_by_quintile(frame):
    return _gap(frame, pl.col("by").qcut(5))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](pl.read_parquet(sys.argv[2])))
