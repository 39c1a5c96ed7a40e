"""Dask collections and schedulers, on a cluster of real processes."""

import logging
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest

import fourfold as ff
from fourfold.api.jobs import run_report
from fourfold.api.request import Caller, parse_request
from fourfold.keywords import option, using_flags
from fourfold.scale import dask as on_cluster
from fourfold.scale.partitions import computed_together

dask, da, dd, distributed = map(pytest.importorskip, ("dask", "dask.array", "dask.dataframe", "distributed"))

FEW = ["roc_auc", "average_precision", "f1", "brier"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
        silence_logs=logging.CRITICAL,
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(on_cluster, "PART_ROWS", 2000)


@pytest.fixture(scope="module")
def table(frame):
    return frame.to_pandas()


def test_a_frame_on_the_active_client(table, client, assert_same):
    options = {"y_true": "y", "y_score": "old", "sample_weight": "w", "maximize": "f1"}
    partitioned = dd.from_pandas(table, npartitions=4)
    found = ff.evaluate(data=partitioned[partitioned.id > 1600], **options)  # the first partition is empty
    assert_same(found.to_dict(curves=True), ff.evaluate(data=table[table.id > 1600], **options).to_dict(curves=True))
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 50


def test_arrays_compared_by_segment_with_exchanges_in_stages(table, client, assert_same, monkeypatch):
    monkeypatch.setattr(on_cluster, "FAN", 2)
    columns = [table.y, table.old, table.new, table.many.clip(0, 2)]

    def compare(truth, old, new, by):
        return ff.compare(truth, y_score={"old": old, "new": new}, by=by, metrics=["ap", "accuracy"]).to_dict()

    arrays = [each.to_numpy() for each in columns]
    chunked = [da.from_array(each, size) for each, size in zip(arrays, (2000, 1500, 6000, 999), strict=True)]
    assert_same(compare(*chunked), compare(*arrays))


def test_only_small_summaries_reach_the_client(client, monkeypatch):
    """Many small ties, so that no slab has too many distinct scores to list, though the ranking has."""
    rows, fold, received = 1_000_000, on_cluster.DaskExecutor.reduce, []

    def spy(*arguments):
        received.append(fold(*arguments))
        return received[-1]

    monkeypatch.setattr(on_cluster, "PART_ROWS", rows // 4)
    monkeypatch.setattr(on_cluster.DaskExecutor, "reduce", spy)
    position = da.arange(rows, chunks=rows // 4)
    truth = da.from_array(np.random.default_rng(0).random(rows) < 0.5, rows // 4)
    report = ff.evaluate(truth, y_score=position % 20_001 / 20_001)
    assert report.rows == rows
    assert len(pickle.dumps(received)) < rows / 4


def test_without_a_client_partitions_go_to_disk(table, shrink, assert_same, tmp_path):
    matrix, truth = table[["p_cat", "p_dog", "p_eel"]].to_numpy(), table.animal.to_numpy(str)
    expected = ff.evaluate(truth, y_proba=matrix).to_dict(), ff.evaluate(table.y, y_score=table.old).to_dict()
    shrink(1500)
    found = ff.evaluate(da.from_array(truth, 2500), y_proba=da.from_array(matrix, (3000, 2)), spill_dir=tmp_path)
    assert_same(found.to_dict(), expected[0])
    partitioned = dd.from_pandas(table, npartitions=3)
    assert_same(ff.evaluate(partitioned.y, y_score=partitioned.old).to_dict(), expected[1])
    assert not list(tmp_path.iterdir())


def test_workers_read_files_and_agree_on_their_labels(cluster, cli, tmp_path):
    files = {"a": "1,2\n2,2\n1,1\n", "b": "x,1\n,2\n2,x\n", "c": "", "d": "1,\n"}
    for name, rows in files.items():
        (tmp_path / f"{name}.csv").write_text(f"y,p\n{rows}")
    words = "report", tmp_path / "*.csv", "--truth", "y", "--pred", "p", "--missing", "drop"
    status, output, _ = cli(*words, "--scheduler", cluster.scheduler_address)
    assert (status, output) == (0, cli(*words)[1])


def test_clusters_and_prices_on_a_client_that_is_given(cluster, table, assert_same):
    options = {"y_true": "y", "y_score": "old", "cluster": "many", "cost_fn": "w", "by": "shop", "metrics": "cost"}
    frame = dd.from_pandas(table, npartitions=3)
    with distributed.Client(cluster, set_as_default=False) as client:
        found = ff.evaluate(data=frame, scheduler=client, **options)
        assert client.status == "running"
    assert_same(found.to_dict(), ff.evaluate(data=table, **options).to_dict())
    with pytest.raises(ff.InputError, match="scheduler is a closed"):
        ff.evaluate(data=frame, scheduler=client, **options)


def test_images_in_chunks_stay_clusters_of_their_own(table, shrink, assert_same):
    masks, scores = (table[each].to_numpy().reshape(60, 10, 10) for each in ("y", "old"))
    options = {"task": "binary", "metrics": "auc"}
    expected = ff.evaluate(masks, y_score=scores, **options).to_dict()
    shrink(1500)
    assert_same(ff.evaluate(da.from_array(masks, 25), y_score=da.from_array(scores, 25), **options).to_dict(), expected)


def test_errors_name_their_place(cluster, frame, tmp_path):
    wrong = frame.select("y", "old").with_columns(y=frame["y"].clone().scatter(4321, 7))
    wrong.write_parquet(tmp_path / "p.parquet")
    options = {"y_true": "y", "y_score": "old", "scheduler": cluster.scheduler_address}
    with pytest.raises(ff.InputError, match=r"Column 'y' holds 7, a third class, at .*p.parquet, row 4322\."):
        ff.evaluate(data=tmp_path / "p.parquet", **options)
    gap = wrong.to_pandas().assign(old=lambda rows: rows.old.mask(rows.y == 7))
    with pytest.raises(ff.InputError, match=r"Column 'old' is missing .* partition 2, row 321 "):
        ff.evaluate(data=dd.from_pandas(gap, npartitions=3), **options)


def test_two_columns_are_judged_by_their_rows(client, assert_same):
    truth, second = np.arange(1000) % 2, np.arange(1, 1001) % 13 / 13
    both = np.c_[1 - second, second]
    found = ff.evaluate(da.from_array(truth, 300), y_score=da.from_array(both, (300, 2)))
    assert_same(found.to_dict()["metrics"], ff.evaluate(truth, y_score=both).to_dict()["metrics"])
    both[[700, 950]] = 0.2
    with pytest.raises(ff.InputError, match=r"do not add up to 1, at .*partition 2, row 100 "):
        ff.evaluate(da.from_array(truth, 300), y_score=da.from_array(both, (300, 2)))


def test_refusals(client, table, parquet):
    frame, address = dd.from_pandas(table, npartitions=2), client.scheduler.address
    for options, says in [
        ({"data": frame, "interval": "bootstrap"}, "The bootstrap needs all the rows in one memory"),
        ({"data": frame, "memory_limit": "1GB"}, "memory_limit is for one machine"),
        ({"data": frame, "sample_weight": np.ones(len(table))}, "sample_weight is a ndarray, beside Dask inputs"),
        ({"data": frame, "count": frame.n.repartition(npartitions=1)}, "count has 1 partitions but data has 2"),
        ({"data": table, "scheduler": address}, "These rows are in memory"),
        ({"data": parquet, "scheduler": address, "join": parquet, "on": "id"}, "A join is done on one machine"),
        ({"data": parquet, "scheduler": address, "interval": "bootstrap"}, "Leave out scheduler"),
    ]:
        with pytest.raises(ff.InputError, match=says):
            ff.evaluate("y", y_score="old", **options)


@pytest.mark.parametrize(("rows", "part_rows"), [(10, 2000), (2000 * 1024, 2000), (100 * 2000 * 1024, 20_000)])
def test_very_many_rows_get_larger_parts(rows, part_rows):
    workers = on_cluster.DaskExecutor(None)
    workers.size_parts_for(rows)
    assert workers.part_rows == part_rows


@pytest.fixture(params=["threads", "cluster"])
def merged(request):
    """A merged frame whose scores rank perfectly, if each stays with its row."""
    if request.param == "cluster":
        request.getfixturevalue("client")
    ids = np.arange(400)
    scores = dd.from_dict({"id": ids[::-1], "s": ids[::-1] % 2 + ids / 1000}, 3)
    return dd.from_dict({"id": ids, "y": ids % 2}, 4).merge(scores, on="id", broadcast=False)


def persisted(collection):
    kept = collection.persist()
    # On Python 3.11, Dask can deadlock if this thread builds a graph while its scheduler's thread unpacks another.
    if distributed.futures_of(kept):
        distributed.wait(kept)
    return kept


def auc_in_parts(truth, scores):
    return ff.evaluate(truth, y_score=scores, metrics="auc")["auc"].value


def auc_in_memory(truth, scores):
    return ff.roc_auc(**computed_together({"y_true": truth, "y_score": scores}))


@pytest.mark.parametrize("auc", [auc_in_parts, auc_in_memory])
def test_columns_of_a_merged_frame_stay_paired(merged, auc):
    kept, both, indexed = persisted(merged), merged[["y", "s"]].values, merged.set_index("id", divisions=[0, 99, 399])
    assert auc(merged.y, 2 * merged.s) == 1
    assert auc(both[:, 0], both[:, 1]) == 1
    assert auc(kept.y, kept.s) == auc(kept.y.values, kept.s.values) == 1
    assert auc(persisted(indexed.y), persisted(indexed.s)) == 1


@pytest.mark.parametrize("auc", [auc_in_parts, auc_in_memory])
def test_columns_that_may_differ_in_order_are_refused(merged, auc):
    columns, repeats = (merged.y, merged.s), merged.assign(id=merged.id // 7).set_index("id", divisions=[0, 9, 57])
    for pair in [
        [each.values for each in columns],
        [persisted(each) for each in columns],
        [persisted(each.values) for each in columns],
        [persisted(each.to_dask_array(lengths=True)) for each in columns],
        [persisted(merged.y), merged.s],
        [persisted(repeats.y), persisted(repeats.s)],
    ]:
        with pytest.raises(ff.InputError, match="persist the whole frame"):
            auc(*pair)


def test_computing_together_keeps_the_form_of_each_value(merged):
    found = computed_together({"y_true": merged.y, "by": {"odd": merged.id % 2}, "y_score": [merged.s], "labels": [0]})
    assert found["y_true"].tolist() == found["by"]["odd"].tolist() == (found["y_score"][0] >= 1).tolist()
    assert found["labels"] == [0]
    with pytest.raises(ff.InputError, match="y_score and y_true may not hold their rows in the same order"):
        computed_together({"y_true": found["y_true"].to_numpy(), "y_score": merged.s})


@pytest.mark.parametrize("auc", [auc_in_parts, auc_in_memory])
def test_arrays_persisted_apart_keep_their_order(client, auc):
    rows = np.arange(100)
    assert auc(da.from_array(rows % 2, 30).persist(), (da.from_array(rows, 40) % 4).persist()) == 0.75


def test_workers_name_options_as_the_caller_does(client):
    executor = on_cluster.DaskExecutor(client)
    with using_flags():
        assert executor.reduce(option, "".join, executor.scatter(["y_true"])) == "--truth"
    assert executor.reduce(option, "".join, executor.scatter(["y_true"])) == "y_true"


SCHEDULER = """
import threading, distributed
options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
cluster = distributed.LocalCluster(n_workers=1, scheduler_port=0, local_directory=".", **options)
print(cluster.scheduler_address, flush=True)
threading.Event().wait(120)
"""


def test_a_scheduler_that_dies_is_an_input_error(frame, tmp_path):
    frame.select("y", "old").write_parquet(parquet := tmp_path / "p.parquet")  # with no column to peek into first
    command = [sys.executable, "-c", SCHEDULER]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as own:
        options = {"y_true": "y", "y_score": "old", "data": parquet, "scheduler": own.stdout.readline().strip()}
        with (
            dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
            pytest.raises(ff.InputError, match="The Dask scheduler stopped"),
        ):
            run_report(parse_request(options, Caller(progress=lambda *_: own.kill())))


# Last, so that no other test meets a worker that is still restarting.
def test_a_worker_killed_mid_run_changes_nothing(client, parquet, assert_same):
    """It dies once the scores have been sorted into ranges, with its share of them."""
    options = {"y_true": "y", "y_score": "old", "data": parquet, "metrics": FEW, "maximize": "f1"}
    passes, killed = [], []

    def kill_in_third_pass(rows, total):
        passes.extend([rows] * (rows == total))
        if len(passes) == 3 and not killed:
            busiest, held = max(client.has_what().items(), key=lambda item: len(item[1]))
            assert held
            killed.append(client.run(os.getpid, workers=[busiest])[busiest])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

    found = run_report(
        parse_request({**options, "scheduler": client.scheduler.address}, Caller(progress=kill_in_third_pass))
    )
    assert killed
    assert len(passes) > 4
    assert_same(found.to_dict(curves=True), ff.evaluate(**options).to_dict(curves=True))


@pytest.mark.parametrize(
    "options",
    [
        {"y_true": ["y_a", "y_b"], "y_score": ["s_a", "s_b"], "metrics": ["auc", "f1"]},
        {"y_true": "y", "y_score": "old", "fold": "shop", "metrics": "auc"},
        {"y_true": "y", "y_pred": "shop", "by": "new", "bins": 3, "metrics": "f1"},
    ],
    ids=["multilabel", "folds", "quantile bins"],
)
def test_workers_give_the_answers_of_memory(options, frame, tmp_path, client, assert_same):
    frame.with_columns(y_a="y", y_b="shop", s_a="old", s_b="new").write_parquet(path := tmp_path / "rows.parquet")
    found = ff.evaluate(data=path, scheduler=client, **options)
    assert_same(found.to_dict(), ff.evaluate(data=path, **options).to_dict())


def test_quantile_bins_of_a_dask_array(table, assert_same):
    given = {"y_true": table.y.to_numpy(), "y_pred": table.shop.to_numpy(), "by": table.new.to_numpy()}
    found = ff.evaluate(**{name: da.from_array(each, 2500) for name, each in given.items()}, bins=3)
    assert_same(found.to_dict(), ff.evaluate(**given, bins=3).to_dict())
