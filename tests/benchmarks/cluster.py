"""One tree from Parquet files on two Dask workers, beside the fit in memory and XGBoost's binned one.

python -m tests.benchmarks.cluster flights 50_000_000 --skip memory
python -m tests.benchmarks.cluster continuous 10_000_000
"""

import argparse
import concurrent.futures
import contextlib
import itertools
import multiprocessing
import resource
import tempfile
import time

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
from distributed.comm.tcp import TCP
from dtframework_dask.cluster import Cluster

import dtframework as dt

FILE_ROWS = 500_000
RECIPES = {
    "gini": lambda depth: dt.Builder.id3(criterion="gini", categorical_splitter="subsets", max_depth=depth, n_jobs=2),
    "default": lambda depth: dt.Builder(max_depth=depth, n_jobs=2),
}


def write(name, rows, folder):
    """An even number of files, with the target last. This runs in a process of its own, to keep the client small."""
    from tests import reference
    from tests.benchmarks import workloads

    frame, target = reference.load("flights") if name == "flights" else workloads.continuous(rows)
    for at, some in enumerate(np.array_split(np.arange(rows) % len(frame), 2 * -(-rows // (2 * FILE_ROWS)))):
        frame.iloc[some].to_parquet(f"{folder}/{at:04}.parquet", index=False)
    return target


def count_bytes():
    """From now on, add up what this process sends to others."""
    write, TCP.sent = TCP.write, 0

    async def counted(*arguments, **options):
        size = await write(*arguments, **options)
        TCP.sent += size
        return size

    TCP.write = counted


def usage():
    """This process's bytes sent, CPU seconds and peak memory in GB."""
    return TCP.sent, time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def everywhere(client):
    return np.array([usage(), *client.run(usage).values()])


@contextlib.contextmanager
def measured(label, client):
    before, start = everywhere(client), time.perf_counter()
    yield
    seconds, after = time.perf_counter() - start, everywhere(client)
    peaks = f"peak GB so far: client {after[0, 2]:.2f}, workers {after[1:, 2].max():.2f}"
    print(f"{label}: {seconds:.1f} s, {(after - before)[:, 1].sum():.1f} s of CPU; {peaks}", flush=True)


def on_cluster(builder, frame, target, client):
    """The tree, after a table of what each call of `progress` followed: encoding, and then each level."""
    rounds, gather, marks = itertools.count(), Cluster.gather, []
    Cluster.gather = lambda *arguments: (next(rounds), gather(*arguments))[1]

    def mark(_=None):
        marks.append((time.perf_counter(), everywhere(client)[:, 0].sum() / 1e6, next(rounds) - len(marks)))

    with measured("dtframework on Dask", client):
        mark()
        tree = builder.build(frame, target, progress=mark)
    steps = np.diff(marks, axis=0)
    names = ["encoding", *range(len(steps) - 1)]
    print(pd.DataFrame(steps, pd.Index(names, name="level"), ["seconds", "MB moved", "rounds"]).round(2))
    return tree


def xgboost_tree(frame, target, client, depth):
    from xgboost import dask as xgb
    from xgboost.collective import Config

    first = frame.partitions[0].compute()  # It has every category, which saves XGBoost a pass to find them.
    types = {name: first[name].astype("category").dtype for name in first if first[name].dtype.kind not in "if"}
    frame = frame.map_partitions(lambda part: part.astype(types), meta=first[:0].astype(types))
    labels = (frame[target] == first[target].iloc[0]).astype(np.int8)
    local = Config(tracker_host_ip="127.0.0.1")
    matrix = xgb.DaskQuantileDMatrix(client, frame.drop(columns=target), labels, enable_categorical=True)
    options = {"objective": "binary:logistic", "tree_method": "hist", "max_depth": depth}
    xgb.train(client, options, matrix, num_boost_round=1, coll_cfg=local)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=["flights", "continuous"])
    parser.add_argument("rows", type=int)
    parser.add_argument("--recipe", choices=RECIPES, default="gini")
    parser.add_argument("--depth", type=int, default=10)
    parser.add_argument("--limit", default="4GB", help="Each worker's memory.")
    parser.add_argument("--skip", choices=["memory", "xgboost"], nargs="*", default=[])
    given = parser.parse_args()
    builder = RECIPES[given.recipe](given.depth)
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with tempfile.TemporaryDirectory() as folder:
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            target = pool.submit(write, given.table, given.rows, folder).result()
        workers = distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=given.limit, host="127.0.0.1", **quiet
        )
        with workers, distributed.Client(workers) as client:
            count_bytes()
            client.run(count_bytes)
            frame = dd.read_parquet(folder)
            few = frame.partitions[:2].map_partitions(lambda part: part[:20_000])
            RECIPES[given.recipe](3).build(few, target)  # Loads the kernels.
            tree = on_cluster(builder, frame, target, client)
            print(f"{tree.n_leaves:,} leaves")
            if "xgboost" not in given.skip:
                xgboost_tree(few, target, client, 3)
                try:
                    with measured("XGBoost on Dask", client):
                        xgboost_tree(frame, target, client, given.depth)
                except Exception as error:  # Such as workers that run out of memory.
                    print(f"XGBoost on Dask failed: {type(error).__name__}: {str(error)[:200]}")
        if "memory" not in given.skip:
            table = pd.read_parquet(folder)
            builder.build(table[:40_000], target)
            start, cpu = time.perf_counter(), time.process_time()
            expected = builder.build(table, target)
            print(f"In memory: {time.perf_counter() - start:.1f} s, {time.process_time() - cpu:.1f} s of CPU")
            print("The same tree." if tree == expected else "ANOTHER TREE.")


if __name__ == "__main__":
    main()
