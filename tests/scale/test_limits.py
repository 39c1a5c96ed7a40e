"""The memory limit, and what is left on disk when a job ends badly."""

import errno
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from fourfold import cgroups, threads
from fourfold.scale import memory
from fourfold.scale.disk import DiskExecutor
from fourfold.sources.spill import Spill
from fourfold.threads import at_most_threads

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /proc")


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


V1 = {"memory/pod/memory.limit_in_bytes": "1000", "memory/pod/memory.usage_in_bytes": "700"}
V2 = {"pod/job/memory.max": "max", "pod/memory.current": "700", "pod/memory.stat": "active_file 100\ninactive_file 200"}


def container(root, membership, files):
    files = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": content for name, content in files.items()}
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")
    return root


@pytest.mark.parametrize(
    ("membership", "files", "left"),
    [
        ("0::/pod/job", V2 | {"pod/memory.max": "1000", "pod/memory.high": "max"}, 600),
        ("0::/pod/job", V2 | {"pod/memory.max": "1000", "pod/memory.high": "800"}, 400),
        ("0::/pod/job", V2 | {"pod/memory.max": "max", "pod/memory.high": "900"}, 500),
        (
            "7:cpu:/\n4:memory:/pod/job",
            V1 | {"memory/pod/memory.stat": "inactive_file 1\ntotal_active_file 100\ntotal_inactive_file 200"},
            600,
        ),
    ],
)
def test_a_containers_memory_counts(membership, files, left, tmp_path):
    assert min(cgroups.memory_left(container(tmp_path, membership, files))) == left


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/pod/job", {"pod/job/cpu.max": "max 100000", "pod/cpu.max": "150000 100000"}, [2]),
        ("3:cpu,cpuacct:/hidden", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, [1]),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_a_containers_cores_count(membership, files, cores, tmp_path):
    assert list(cgroups.cpu_quotas(container(tmp_path, membership, files))) == cores


def test_a_quota_caps_only_the_default_threads(monkeypatch):
    monkeypatch.setattr(threads, "_cpu_quota", lambda: 1)
    monkeypatch.setattr(threads, "_chosen", None)
    monkeypatch.delenv("FOURFOLD_THREADS", raising=False)
    assert ff.get_threads() == 1
    ff.set_threads(3)
    assert ff.get_threads() == 3


def run(program, *words):
    return subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True, timeout=120)


UNDER_ULIMIT = """
import resource, psutil
from fourfold.scale.memory import available
most = psutil.Process().memory_info().vms + 10**8
resource.setrlimit(resource.RLIMIT_AS, (most, most))
print(available())
"""


@linux
def test_ulimit_counts():
    assert 0.5e8 < int(run(UNDER_ULIMIT).stdout) <= 1e8


AFTER_MAIN = """
import threading, numpy as np, fourfold as ff
ff.set_threads(2)
rows = np.arange(400_000)

def late():
    threading.main_thread().join()
    print(ff.roc_auc(rows % 2, rows % 4), ff.evaluate(rows % 2, y_score=rows % 4)["roc_auc"].value)

threading.Thread(target=late).start()
"""


@pytest.mark.parametrize("before", ["", "ff.roc_auc(rows % 2, rows % 4)"])
def test_calls_work_once_the_main_thread_has_ended(before):
    done = run(AFTER_MAIN + before)
    assert (done.stdout, done.stderr) == ("0.75 0.75\n", "")


def test_an_error_on_another_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(threads, "_chosen", 2)
    both = threading.Barrier(2, timeout=60)

    def fail_elsewhere(_):
        both.wait()
        if threading.current_thread() is not threading.main_thread():
            raise KeyError

    with pytest.raises(KeyError):
        threads.parallel_map(fail_elsewhere, [0, 1])


def test_the_default_limit_follows_the_memory_available(monkeypatch):
    random = np.random.default_rng(0)
    truth, scores = random.integers(2, size=1_000_000), random.random(1_000_000)
    monkeypatch.setattr(memory, "memory_left", lambda: [10**7])
    with pytest.raises(ff.InputError, match="do not fit"):
        ff.evaluate(truth, y_score=scores, interval="bootstrap")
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
    monkeypatch.setattr("fourfold.scale.spilling.resident", lambda: 101 * 10**9)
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
    with pytest.raises(ff.InputError, match=r"Cannot write temporary files in .*space.*spill_dir"):
        ff.evaluate("y", y_score="old", data=parquet, spill_dir=tmp_path)
    assert not list(tmp_path.iterdir())


STOPPED = """
import itertools, os, signal, sys, threading
from fourfold.cli import main
from fourfold.scale import memory, ranges
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell passes it on ignored
number, where, folder, *words = sys.argv[1:]
memory.Budget.rows, memory.Budget.parts = lambda *_: 0, lambda *_: (500, 2)
sort, calls = ranges._sorted_range, itertools.count()

def stop(pieces):
    if next(calls) == 3:
        print(sum(folder in os.path.realpath(fd) for fd in os.scandir("/proc/self/fd")), flush=True)
        os.kill(os.getpid(), int(number))
    return sort(pieces)

ranges._sorted_range = stop
words += "--spill-dir", folder
sys.exit(main(words)) if where == "main" else threading.Thread(target=main, args=[words]).start()
"""


@linux
@pytest.mark.parametrize(("name", "where", "status"), [("SIGINT", "main", 130), ("SIGTERM", "thread", -15)])
def test_a_stopped_job_leaves_no_files(name, where, status, parquet, tmp_path):
    done = run(STOPPED, str(int(signal.Signals[name])), where, tmp_path, "report", parquet, "--truth=y", "--score=old")
    assert (done.returncode, done.stderr) == (status, "")
    assert int(done.stdout.split()[0]) > 0
    assert not list(tmp_path.iterdir())


def test_a_shuffle_frees_its_pieces_as_it_gathers_them(tmp_path):
    with ExitStack() as cleanup:
        spill, still_open = Spill(tmp_path, cleanup), []
        disk = DiskExecutor(spill, 10, 1, 10)

        def gather(pieces):
            still_open.append(len(spill._files))
            return pieces

        parts = disk.shuffle(lambda first: range(first, first + 8), 8, disk.scatter([0, 100]), gather=gather)
        assert [load() for load in parts] == [[k, 100 + k] for k in range(8)]
        assert still_open[0] > 3 * still_open[-1]


def test_parts_share_a_few_files_that_go_with_them(tmp_path):
    with ExitStack() as cleanup:
        spill = Spill(tmp_path, cleanup)
        disk = DiskExecutor(spill, 10, 2, 10)
        passes = [disk.map(np.arange, disk.scatter(range(start, start + 3))) for start in range(200)]
        assert len(spill._files) <= 128
        assert [[len(load()) for load in parts] for parts in passes] == [[k, k + 1, k + 2] for k in range(200)]
        kept = passes[7][0]()
        del passes
        assert (len(spill._files), kept.tolist()) == (0, list(range(7)))


PEAK = """
import re, sys, fourfold as ff
report = ff.evaluate("y", y_score="s", sample_weight="w", data=sys.argv[1], memory_limit="330MB")
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(report["auc"].value, 1024 * int(peak))
"""


@linux
def test_the_peak_of_a_real_process(tmp_path):
    """In memory these rows take about 470 MB. Half of them are one tie, and the rest are sorted."""
    rows = np.arange(6_000_000)
    truth, scores, weights = rows % 7 < rows / 10**6, np.maximum(rows / 6e6, 0.5), rows % 3 + 0.5
    pl.DataFrame({"y": truth, "s": scores, "w": weights}).write_parquet(tmp_path / "p.parquet", compression="lz4")
    environment = {name: value for name, value in os.environ.items() if name != "POLARS_MAX_THREADS"}
    command = sys.executable, "-c", PEAK, tmp_path / "p.parquet"
    auc, peak = map(float, subprocess.check_output(command, env=environment).split())
    assert peak < 330e6
    assert auc == pytest.approx(ff.roc_auc(truth, scores, sample_weight=weights), rel=1e-12)


def test_more_results_than_the_limit_holds_are_refused():
    rows = np.arange(90_000)
    with pytest.raises(ff.InputError, match="90,002 sets of results"):
        ff.evaluate(rows % 2, rows % 2, by=rows, memory_limit=memory.resident() + 10**9)


def test_sparse_labels_are_sized_by_what_they_hold(monkeypatch):
    from scipy.sparse import csr_array

    rows = np.arange(200_000)
    truth = csr_array((np.ones(len(rows), bool), (rows, rows % 2000)))
    monkeypatch.setattr(memory, "memory_left", lambda: [400 * 10**6])
    assert ff.evaluate(truth, truth, metrics="hamming_loss")["hamming_loss"].value == 0


def test_more_replicates_than_the_limit_holds_are_refused():
    rows = np.arange(20_000) % 10_000
    with pytest.raises(ff.InputError, match="2,000 replicates of 50,020 values"):
        ff.evaluate(rows, rows, interval="bootstrap", memory_limit=memory.resident() + 500 * 10**6)
