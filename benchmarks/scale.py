"""Time and peak memory beyond the memory limit, and the bytes that Dask moves. Needs Linux, DuckDB and Dask.

    python benchmarks/scale.py report --rows 1e8 --memory-limit 1GB
    python benchmarks/scale.py report --rows 1e9 --memory-limit 2GB --repeats 1 --no-duckdb
    python benchmarks/scale.py shapes --rows 1e8 --memory-limit 1GB --only plain comparison clusters
    python benchmarks/scale.py join --rows 1e8 --memory-limit 1GB
    python benchmarks/scale.py classes --rows 5e7 --memory-limit 1GB
    python benchmarks/scale.py pixels --rows 1e9 --memory-limit 2GB
    python benchmarks/scale.py dask --rows 4e7

The data is generated in a temporary folder (set TMPDIR to choose where) and removed afterwards. With --data FOLDER it
is kept there, and used again by the next run.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

GROUP_ROWS = 1 << 20
# The exact AUC with ties counted half: each score's positives times the negatives below it.
DUCKDB = """
import duckdb, json, sys
path, limit, folder = sys.argv[1:]
connection = duckdb.connect(config={"memory_limit": limit, "temp_directory": folder, "preserve_insertion_order": False})
connection.execute("SET enable_progress_bar = false")
(auc,) = connection.execute('''
    WITH levels AS (SELECT score, sum(y)::DOUBLE AS p, sum(1 - y)::DOUBLE AS n FROM read_parquet(?) GROUP BY score),
    running AS (SELECT p, n, sum(n) OVER (ORDER BY score ROWS UNBOUNDED PRECEDING) AS below FROM levels)
    SELECT sum(p * (below - n / 2)) / sum(p) / sum(n) FROM running''', [path]).fetchone()
print(json.dumps(auc))
"""
# By row numbers, which needs no grouping, but is wrong wherever scores tie.
DUCKDB_RANKS = (
    DUCKDB.partition("    WITH")[0]
    + """    WITH ranked AS (SELECT y, row_number() OVER (ORDER BY score) AS place FROM read_parquet(?))
    SELECT (sum(y * place) - sum(y) * (sum(y) + 1) / 2) / sum(y) / (count(*) - sum(y)) FROM ranked
    ''', [path]).fetchone()
print(json.dumps(auc))
"""
)
# Each pairs the rows and adds up one product. The peers look for neither repeated nor unmatched ids.
JOINS = {
    "fourfold, the join alone": """
import sys
from fourfold.scale.memory import read_size
from fourfold.sources.files import open_table
path, limit, folder = sys.argv[1:]
other, wanted = path.replace("rows.", "ids."), [("score", "number"), ("answer", "label")]
with open_table(path, join=other, on="id", memory_limit=read_size(limit), spill_dir=folder) as table:
    sum((each[wanted[0]].values * each[wanted[1]].values).sum() for each in table.chunks(wanted, rows=1 << 20))""",
    "DuckDB": DUCKDB.partition("(auc,)")[0]
    + """connection.execute(
    "SELECT sum(score * answer::INT) FROM read_parquet(?) JOIN read_parquet(?) USING (id)",
    [path, path.replace("rows.", "ids.")],
).fetchone()""",
    "Polars, streaming": """
import polars as pl, sys
left, right = pl.scan_parquet(sys.argv[1]), pl.scan_parquet(sys.argv[1].replace("rows.", "ids."))
left.join(right, on="id").select((pl.col("score") * pl.col("answer")).sum()).collect(engine="streaming")""",
}
PIXELS = """
import sys, numpy as np, fourfold as ff
rows, limit, folder = sys.argv[1:]
total = ff.Accumulator(task="binary", metrics="roc_auc", memory_limit=limit, spill_dir=folder)
random = np.random.default_rng(0)
for _ in range(int(rows) // 1_000_000):  # four images of 500 by 500, some of them easier than others
    masks = random.random((4, 500, 500), np.float32) < 0.2
    ease = random.random((4, 1, 1), np.float32) * 3
    total.update(masks, y_score=random.standard_normal(masks.shape, np.float32) + ease * masks)
report = total.report()
print(f"{report.rows:,} pixels, {report['roc_auc']}")
"""
SHAPES = {
    "the plain report": "report --score score",
    "chosen threshold and page": "report --score score --maximize f1 -o {folder}/report.html",
    "100 distinct scores": "report --score rounded",
    "90% of scores tied": "report --score spiked",
    "float32, many small ties": "report --score narrow",
    "sorted": "report --score rising",
    "scores to the power 80": "report --score skewed",
    "weights": "report --score score --weight weight",
    "3 segments": "report --score score --by region",
    "5,000 segments": "report --score score --by shop",
    "labels, 1,000 classes": "report --truth item --pred guess",
    "clusters of 100, scattered": "report --score score --cluster patient",
    "a price for each row": "report --score score --cost-fn weight",
    "3 folds, a chosen threshold": "report --score score --fold region --maximize f1",
    "within groups of 100": "report --score score --within patient",
    "4 quantile bins": "report --score score --by weight --bins 4",
    "paired comparison": "compare --score score --score narrow",
}


def write_rows(folder, rows, wide):
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    writers = {}
    for start in range(0, rows, GROUP_ROWS):
        random, size = np.random.default_rng(start), min(GROUP_ROWS, rows - start)
        truth = random.random(size) < 0.2
        score = 1 / (1 + np.exp(2 - 1.5 * truth - random.normal(size=size)))
        tables = {"rows": {"y": truth.astype(np.int8), "score": score}}
        if wide:
            ids, item = np.arange(start, start + size), random.integers(1000, size=size, dtype=np.int16)
            tables["rows"] |= {
                "rounded": score.round(2),
                "spiked": score * (random.random(size) < 0.1),
                "narrow": (0.9 * score + 0.1 * random.random(size)).astype(np.float32),
                "rising": ids / rows,
                "skewed": score**80,
                "weight": random.random(size, np.float32),
                "region": random.integers(3, size=size, dtype=np.int8),
                "shop": random.integers(5000, size=size, dtype=np.int16),
                "patient": random.integers(rows // 100, size=size, dtype=np.int32),
                "item": item,
                "guess": np.where(score < 0.5, item, item[::-1]),
            }
        for name, columns in tables.items():
            table = pa.table(columns)
            if name not in writers:
                writers[name] = pq.ParquetWriter(f"{folder}/{name}.parquet", table.schema, use_dictionary=False)
            writers[name].write_table(table)
    for writer in writers.values():
        writer.close()


def write_two_sides(folder, rows, _):
    """Scores in the order of their ids, and answers in no order."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    sides = {
        "rows": {"id": np.arange(rows), "score": random.random(rows)},
        "ids": {"id": random.permutation(rows), "answer": random.random(rows, np.float32) < 0.2},
    }
    for name, columns in sides.items():
        pq.write_table(pa.table(columns), f"{folder}/{name}.parquet", GROUP_ROWS, use_dictionary=False)


def write_classes(folder, scores, classes):
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    random, rows = np.random.default_rng(0), scores // classes
    truth, odds = random.integers(classes, size=rows), random.random((classes, rows))
    odds[truth, np.arange(rows)] *= 2
    columns = {f"p_{index}": each for index, each in enumerate(odds / odds.sum(0))}
    table, path = pa.table({"y": truth, **columns}), f"{folder}/rows.parquet"
    pq.write_table(table, path, row_group_size=4 * GROUP_ROWS // classes, use_dictionary=False)


def generate(options, variant=False, write=write_rows):
    """Return the path of the rows. They are written by another process: a child's peak starts from its parent's."""
    folder = Path(options.data, f"{write.__name__}-{variant}-{options.rows}")
    if not folder.exists():
        (unfinished := folder.with_suffix(".part")).mkdir(parents=True, exist_ok=True)
        process = multiprocessing.get_context("spawn").Process(target=write, args=(unfinished, options.rows, variant))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit("The data could not be written.")
        unfinished.rename(folder)
        os.sync()  # or writing it out would slow the first run
    return f"{folder}/rows.parquet"


def measure(name, command, repeats=1):
    """The median seconds of a fresh process, and what it printed."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            print(f"{name:28} failed", flush=True)
            return float("inf"), None
        runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6))
    seconds, busy, peaks = zip(*runs, strict=True)
    print(
        f"{name:28} {median(seconds):7.1f} s {median(busy):7.1f} s of CPU {max(peaks):6.0f} MB peak"
        f"   load {os.getloadavg()[0]:.1f}",
        flush=True,
    )
    return median(seconds), output


def fourfold(words, path, options, folder):
    command, *flags = words.format(folder=folder).split()
    flags += [] if "--truth" in flags else ["--truth", "y"]
    return ["-m", "fourfold", command, path, *flags, "--memory-limit", options.memory_limit, "--spill-dir", folder]


def report(options, folder):
    path = generate(options)
    command = fourfold("report --score score --json", path, options, folder)
    ours, output = measure("fourfold, the full report", command, options.repeats)
    print("AUC", json.loads(output)["metrics"]["roc_auc"]["value"])
    if not options.no_duckdb:
        arguments = path, options.memory_limit, f"{folder}/duckdb"
        for name, script in (("exact", DUCKDB), ("ignoring ties", DUCKDB_RANKS)):
            theirs, output = measure(f"DuckDB, AUC {name}", ["-c", script, *arguments], options.repeats)
            print(f"AUC {output and json.loads(output)}; fourfold is {theirs / ours:.1f} times as fast")


def shapes(options, folder):
    path = generate(options, True)
    for name, words in SHAPES.items():
        if any(word in name for word in options.only):
            measure(name, fourfold(words, path, options, folder), options.repeats)


def join(options, folder):
    path = generate(options, write=write_two_sides)
    words = f"report --join {path.replace('rows.', 'ids.')} --on id --truth answer --score score"
    measure("fourfold, join and report", fourfold(words, path, options, folder), options.repeats)
    for name, script in JOINS.items():
        measure(name, ["-c", script, path, options.memory_limit, folder], options.repeats)


def classes(options, folder):
    """`rows` counts the probabilities here."""
    for count in (100, 1000):
        path = generate(options, count, write_classes)
        command = fourfold("report --proba p_*", path, options, folder)
        measure(f"{count:,} classes in memory", command[: command.index("--memory-limit")], options.repeats)
        measure(f"{count:,} classes on disk", command, options.repeats)


def pixels(options, folder):
    command = ["-c", PIXELS, str(options.rows), options.memory_limit, folder]
    print(measure("pixels, made as they go", command)[1].decode())


def dask(options, folder):
    from distributed import Client, LocalCluster

    import fourfold as ff

    path = generate(options, True)
    jobs = {"report": (ff.evaluate, "score"), "compare": (ff.compare, ["score", "narrow"])}
    setup = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder, "memory_limit": None}
    with LocalCluster(n_workers=options.workers, threads_per_worker=1, **setup) as cluster, Client(cluster) as client:

        def sent():
            return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())

        for name, (run, scores) in jobs.items():
            before, loopback, start = sent(), loopback_bytes(), time.perf_counter()
            run("y", y_score=scores, data=path, scheduler=cluster.scheduler_address)
            seconds, network = time.perf_counter() - start, loopback_bytes() - loopback
            print(
                f"{name:8} {seconds:6.1f} s on {options.workers} workers. Bytes a row: "
                f"{(sent() - before) / options.rows:.2f} sent by workers, {network / options.rows:.2f} over "
                f"loopback in all.   load {os.getloadavg()[0]:.1f}",
                flush=True,
            )


def loopback_bytes():
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


if __name__ == "__main__":
    runs = {each.__name__: each for each in (report, shapes, join, classes, pixels, dask)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=runs)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**8)
    parser.add_argument("--memory-limit", default="1GB")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-duckdb", action="store_true")
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--only", nargs="+", default=[""], help="for shapes: words in the names of the jobs to run")
    parser.add_argument("--data", help="a folder in which to keep the generated data")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        options.data = options.data or folder
        runs[options.what](options, folder)
