"""The summary of the study's table, in Markdown. A cell is one metric in one setting at one level."""

import polars as pl

# An interval holds if it covers within this much of its level.
SLACK = 0.02


def markdown(path):
    cells = pl.read_csv(path, infer_schema_length=None).drop_nulls("coverage")
    cells = cells.filter(pl.col("given") > 0.5, pl.col("question") != "gate").with_columns(
        holds=pl.col("coverage") >= pl.col("level") - SLACK - 1e-9,
        textbook_holds=pl.col("textbook_coverage") >= pl.col("level") - SLACK - 1e-9,
    )
    fresh = cells.filter(~pl.col("family").is_in(["development", "decisions"]))
    usual = fresh.filter(level=0.95)
    misses = cells.filter(~pl.col("holds"), level=0.95).sort("coverage")
    tables = (
        _summary(fresh, "question", "level"),
        _summary(usual, "question", "family"),
        misses.select(
            "family",
            "question",
            "population",
            "rows",
            "metric",
            _percent("coverage"),
            _percent("textbook_coverage").alias("textbook"),
        ),
    )
    return "\n\n".join(map(_table, tables))


def _summary(cells, *keys):
    return cells.group_by(keys, maintain_order=True).agg(
        pl.len().alias("cells"),
        pl.sum("holds").alias("hold"),
        _percent(pl.min("coverage")).alias("lowest"),
        pl.median("width").round(2),
        pl.sum("textbook_holds").alias("textbook: hold"),
        _percent(pl.min("textbook_coverage")).alias("textbook: lowest"),
        pl.median("textbook_width").round(2).alias("textbook: width"),
    )


def _percent(column):
    return ((pl.col(column) if isinstance(column, str) else column) * 100).round(1).cast(pl.String) + "%"


def _table(frame):
    lines = [frame.columns, ["---"] * frame.width, *frame.iter_rows()]
    return "\n".join(f"| {' | '.join('' if each is None else str(each) for each in line)} |" for line in lines)
