"""Time and peak memory beyond the memory limit, and the bytes that Dask moves. Needs Linux, DuckDB and Dask.

    python benchmarks/scale.py report --rows 1e8 --memory-limit 1GB
    python benchmarks/scale.py report --rows 1e9 --memory-limit 2GB --repeats 1 --no-duckdb
    python benchmarks/scale.py shapes --rows 1e8 --memory-limit 1GB
    python benchmarks/scale.py dask --rows 4e7

The data is generated in a temporary folder (set TMPDIR to choose where) and removed afterwards.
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
SHAPES = {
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
    "paired comparison": "compare --score score --score narrow",
    "join": "report --join {folder}/ids.parquet --on id --truth answer --score score",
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
            tables["ids"] = {"id": ids[::-1], "answer": truth[::-1]}
            tables["rows"] |= {
                "id": ids,
                "rounded": score.round(2),
                "spiked": score * (random.random(size) < 0.1),
                "narrow": (0.9 * score + 0.1 * random.random(size)).astype(np.float32),
                "rising": ids / rows,
                "skewed": score**80,
                "weight": random.random(size, np.float32),
                "region": random.integers(3, size=size, dtype=np.int8),
                "shop": random.integers(5000, size=size, dtype=np.int16),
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


def generate(folder, rows, wide=False):
    """In a process of its own: a child's peak memory starts from its parent's."""
    process = multiprocessing.get_context("spawn").Process(target=write_rows, args=(folder, rows, wide))
    process.start()
    process.join()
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
    path = generate(folder, options.rows)
    command = fourfold("report --score score --json", path, options, folder)
    ours, output = measure("fourfold, the full report", command, options.repeats)
    print("AUC", json.loads(output)["metrics"]["roc_auc"]["value"])
    if not options.no_duckdb:
        arguments = path, options.memory_limit, f"{folder}/duckdb"
        for name, script in (("exact", DUCKDB), ("ignoring ties", DUCKDB_RANKS)):
            theirs, output = measure(f"DuckDB, AUC {name}", ["-c", script, *arguments], options.repeats)
            print(f"AUC {output and json.loads(output)}; fourfold is {theirs / ours:.1f} times as fast")


def shapes(options, folder):
    path = generate(folder, options.rows, wide=True)
    for name, words in SHAPES.items():
        measure(name, fourfold(words, path, options, folder))


def dask(options, folder):
    from distributed import Client, LocalCluster

    import fourfold as ff

    path = generate(folder, options.rows, wide=True)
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
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["report", "shapes", "dask"])
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**8)
    parser.add_argument("--memory-limit", default="1GB")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-duckdb", action="store_true")
    parser.add_argument("--workers", type=int, default=4)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        {"report": report, "shapes": shapes, "dask": dask}[options.what](options, folder)
