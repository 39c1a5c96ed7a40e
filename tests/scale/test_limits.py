"""The memory limit, and what is left on disk when a job ends badly."""

import errno
import os
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from fourfold.scale import memory
from fourfold.threads import at_most_threads

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.mark.parametrize(
    ("given", "size"), [("1GB", 10**9), ("1.5 gb", 15 * 10**8), ("512MiB", 2**29), ("2g", 2 * 10**9), (4e9, 4 * 10**9)]
)
def test_sizes(given, size):
    assert memory.read_size(given) == size


@pytest.mark.parametrize("given", ["plenty", "1 parsec", "-1GB", "", 0, True, float("nan"), float("inf")])
def test_what_is_no_size_is_refused(given):
    with pytest.raises(ff.InputError, match="Give a number of bytes"):
        ff.evaluate([0, 1], [0, 1], memory_limit=given)


def test_a_limit_below_the_process_is_refused_even_for_arrays():
    with pytest.raises(ff.InputError, match=r"bounds the whole process.*Give at least \d+MB"):
        ff.evaluate([0, 1], [0, 1], memory_limit="10MB")


def test_a_missing_spill_folder_is_refused_even_if_not_needed(tmp_path):
    with pytest.raises(ff.InputError, match="does not exist"):
        ff.evaluate([0, 1], [0, 1], spill_dir=tmp_path / "none")


@pytest.mark.parametrize(
    ("membership", "mount", "limit", "usage"),
    [
        ("0::/pod/job", "", "memory.max", "memory.current"),
        ("7:cpu:/\n4:memory:/pod/job", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
    ],
)
def test_a_containers_limit_counts(membership, mount, limit, usage, tmp_path):
    pod = f"sys/fs/cgroup/{mount}/pod"
    files = {
        "proc/self/cgroup": membership,
        f"{pod}/job/{limit}": "max",
        f"{pod}/{limit}": "1000\n",
        f"{pod}/{usage}": "700\n",
        f"{pod}/memory.stat": "anon 400\nactive_file 100\ninactive_file 200\ntotal_active_file 100\n",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(memory.room_in_cgroups(tmp_path)) == [600]


def test_the_default_limit_follows_the_memory_available(monkeypatch):
    random = np.random.default_rng(0)
    truth, scores = random.integers(2, size=200_000), random.random(200_000)
    monkeypatch.setattr(memory, "room_in_cgroups", lambda _: [10**7])
    with pytest.raises(ff.InputError, match="do not fit"):
        ff.evaluate(truth, y_score=scores, cluster=np.arange(200_000) % 50)
    assert ff.evaluate(truth, y_score=scores, sample_weight=scores)["auc"].value == pytest.approx(
        ff.roc_auc(truth, scores, sample_weight=scores), rel=1e-12
    )


def test_a_cap_on_threads_ends_with_its_block():
    before = ff.get_threads()
    with at_most_threads(1):
        assert ff.get_threads() == 1
    assert ff.get_threads() == before


def test_reading_beyond_the_limit_is_not_passed_over(parquet, shrink, monkeypatch):
    shrink()
    monkeypatch.setattr("fourfold.api.spilling.resident", lambda: 101 * 10**9)
    with pytest.raises(ff.InputError, match="Reading took 101,000 MB"):
        ff.evaluate("y", y_score="old", data=parquet, memory_limit="100GB")


@pytest.mark.parametrize("written", [0, 9])
def test_a_full_disk(written, parquet, shrink, tmp_path, monkeypatch):
    from fourfold.scale.disk import serialize

    room = iter(range(written))

    def until_full(value):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return serialize(value)

    shrink()
    monkeypatch.setattr("fourfold.scale.disk.serialize", until_full)
    with pytest.raises(ff.InputError, match=r"Cannot write temporary files in .*space.*--spill-dir"):
        ff.evaluate("y", y_score="old", data=parquet, spill_dir=tmp_path)
    assert not list(tmp_path.iterdir())


STOPPED = """
import itertools, os, signal, sys
from fourfold.cli import main
from fourfold.scale import memory, ranges
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell passes it on ignored
number, folder, *words = sys.argv[1:]
memory.Budget.rows, memory.Budget.parts = lambda *_: 0, lambda *_: (500, 2)
sort, calls = ranges._sorted_range, itertools.count()

def stop(pieces):
    if next(calls) == 3:
        print(sum(len(files) for *_, files in os.walk(folder)), flush=True)
        os.kill(os.getpid(), int(number))
    return sort(pieces)

ranges._sorted_range = stop
sys.exit(main([*words, "--spill-dir", folder]))
"""


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_job_leaves_no_files(number, parquet, tmp_path):
    words = [str(int(number)), tmp_path, "report", parquet, "--truth", "y", "--score", "old"]
    done = subprocess.run([sys.executable, "-c", STOPPED, *words], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (128 + number, "")
    assert int(done.stdout.split()[0]) > 10
    assert not list(tmp_path.iterdir())


PEAK = """
import re, sys, fourfold as ff
report = ff.evaluate("y", y_score="s", sample_weight="w", data=sys.argv[1], memory_limit="330MB")
import polars
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(report["auc"].value, 1024 * int(peak), polars.thread_pool_size())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_peak_of_a_real_process(tmp_path):
    """In memory these rows take about 470 MB. Half of them are one tie, and the rest are sorted."""
    rows = np.arange(6_000_000)
    truth, scores, weights = rows % 7 < rows / 10**6, np.maximum(rows / 6e6, 0.5), rows % 3 + 0.5
    pl.DataFrame({"y": truth, "s": scores, "w": weights}).write_parquet(tmp_path / "p.parquet", compression="lz4")
    environment = {name: value for name, value in os.environ.items() if name != "POLARS_MAX_THREADS"}
    command = sys.executable, "-c", PEAK, tmp_path / "p.parquet"
    auc, peak, parser_threads = map(float, subprocess.check_output(command, env=environment).split())
    assert peak < 330e6
    assert parser_threads == 1
    assert auc == pytest.approx(ff.roc_auc(truth, scores, sample_weight=weights), rel=1e-12)


def test_more_results_than_the_limit_holds_are_refused():
    rows = np.arange(90_000)
    with pytest.raises(ff.InputError, match="90,002 sets of results"):
        ff.evaluate(rows % 2, rows % 2, by=rows, memory_limit=memory.resident() + 10**9)


def test_sparse_labels_are_sized_by_what_they_hold(monkeypatch):
    from scipy.sparse import csr_array

    rows = np.arange(200_000)
    truth = csr_array((np.ones(len(rows), bool), (rows, rows % 2000)))
    monkeypatch.setattr(memory, "room_in_cgroups", lambda _: [400 * 10**6])
    assert ff.evaluate(truth, truth, metrics="hamming_loss")["hamming_loss"].value == 0
