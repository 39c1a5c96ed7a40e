"""A report on Dask workers in separate network namespaces, one of which is killed midway. Needs Linux, root and `ip`.

    python benchmarks/lost_worker.py --rows 1e8

The scheduler and the client share one namespace, and each worker has its own. They are joined by a bridge inside the
first, so nothing is added to the machine's own network, and no traffic can leave. All is removed at the end.
"""

import argparse
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from scale import generate

SUBNET = "10.77.0"
SCHEDULER = f"tcp://{SUBNET}.1:8786"


def ip(*words):
    subprocess.run(["ip", *words], check=True)


def make_network(cleanup, workers):
    """Return the namespaces' names. Number i has the address SUBNET.(i + 1), and the first holds the bridge."""
    names = [f"fourfold-{os.getpid()}-{index}" for index in range(workers + 1)]
    for index, name in enumerate(names):
        ip("netns", "add", name)
        cleanup.callback(ip, "netns", "delete", name)
        if index:
            ip("-n", name, "link", "add", "net", "type", "veth", "peer", "name", f"port{index}", "netns", names[0])
            ip("-n", names[0], "link", "set", f"port{index}", "master", "net", "up")
        else:
            ip("-n", name, "link", "add", "net", "type", "bridge")
        ip("-n", name, "address", "add", f"{SUBNET}.{index + 1}/24", "dev", "net")
        for link in ("lo", "net"):
            ip("-n", name, "link", "set", link, "up")
    return names


def start(cleanup, namespace, *arguments, **streams):
    process = subprocess.Popen(["ip", "netns", "exec", namespace, sys.executable, *arguments], **streams)
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    return process


def run(options):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the cleanup runs
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(TemporaryDirectory())
        hub, *others = make_network(cleanup, options.workers)
        path, quiet = generate(argparse.Namespace(data=folder, rows=options.rows)), {"stderr": subprocess.DEVNULL}
        flags = "--host", f"{SUBNET}.1", "--no-dashboard", "--dashboard-address", f"{SUBNET}.1:8787"
        start(cleanup, hub, "-m", "dask", "scheduler", *flags, **quiet)
        for number, name in enumerate(others, 2):
            flags = "--host", f"{SUBNET}.{number}", "--no-dashboard", "--local-directory", folder, "--nthreads", "1"
            worker = start(cleanup, name, "-m", "dask", "worker", SCHEDULER, "--no-nanny", *flags, **quiet)
        flags = "--workers", str(options.workers), "--client", path, "--victim", str(worker.pid)
        return start(cleanup, hub, __file__, *flags).wait()


def as_client(options):
    """Report once undisturbed, and once more with the last worker killed halfway through as many tasks."""
    from distributed import Client

    import fourfold as ff

    with Client(SCHEDULER, set_as_default=False, timeout=60) as client:
        client.wait_for_workers(options.workers, timeout=120)

        def tasks_done():
            return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

        def timed(name):
            before, start = tasks_done(), time.perf_counter()
            report = ff.evaluate("y", y_score="score", data=options.client, scheduler=client)
            seconds, auc = time.perf_counter() - start, report["roc_auc"].value
            print(f"{name:14} {seconds:6.1f} s  {len(client.nthreads())} workers left  AUC {auc!r}", flush=True)
            return report.to_dict(curves=True), tasks_done() - before

        def kill_after(tasks):
            while tasks_done() < tasks:
                time.sleep(0.02)
            held = len(client.has_what()[max(client.nthreads())])
            os.kill(options.victim, signal.SIGKILL)
            print(f"Killed a worker that held {held} results.", flush=True)

        expected, tasks = timed("undisturbed")
        sent = client.run(lambda: int(Path("/sys/class/net/net/statistics/tx_bytes").read_text()))
        print(f"The workers sent {sum(sent.values()) / expected['rows']:.1f} bytes a row over their links.")
        threading.Thread(target=kill_after, args=[tasks + tasks // 2], daemon=True).start()
        found, _ = timed("one killed")
        lost = options.workers - len(client.nthreads())
    print(f"The reports are {'identical' if found == expected else 'DIFFERENT'}.   load {os.getloadavg()[0]:.1f}")
    return int(found != expected or lost != 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**8)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--client", help=argparse.SUPPRESS)
    parser.add_argument("--victim", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    sys.exit(as_client(options) if options.client else run(options))
