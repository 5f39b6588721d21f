"""`make bench`: dtframework beside its peers, in one run on 2 threads. `make bench ONLY=predict` runs one part."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import attrs
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

import dtframework as dt
from tests import reference
from tests.benchmarks import peers, workloads
from tests.benchmarks.peers import seconds
from tests.benchmarks.reading import reading

PRESETS = ("default", "id3", "c45", "cart", "chaid", "ctree")
WITH_PARAMETERS = {"best_subtree": "best_subtree:max_leaves=8"}


@attrs.frozen
class Tsallis(dt.ImpurityCriterion):
    q: float = 2.0

    def impurity(self, counts):
        p = counts / counts.sum(axis=-1, keepdims=True)
        return (1 - (p**self.q).sum(axis=-1)) / (self.q - 1)


def cart(depth, **keywords):
    stopping = [dt.stopping.MaxDepth(depth)] if depth else []
    return dt.Builder.cart(pruner=None, missing="learned", stopping=stopping, n_jobs=peers.THREADS, **keywords)


def fit(builder, frame, target, budget=0.7, **options):
    task = "regression" if frame[target].dtype.kind == "f" else "classification"
    builder.build(frame.iloc[:20_000], target, task=task)  # Loads the kernels.
    return seconds(lambda: builder.build(frame, target, task=task, **options), budget)


def report(what, ours, theirs, peer="scikit-learn"):
    print(f"{what}: {ours:.3g} s; {peer} {theirs:.3g} s; {theirs / ours:.2f}x", flush=True)


def fits(tables, shallow=10):
    ratios = []
    print("| table | depth | dtframework | scikit-learn | YDF | XGBoost | against the fastest | LightGBM, binned |")
    for name, make in tables.items():
        frame, target = make()
        for depth in (shallow, None):
            ours = fit(cart(depth), frame, target)
            calls = [peer(frame, target, depth) for peer in (*peers.EXACT.values(), peers.lightgbm)]
            times = [call and seconds(call, 0.5) for call in calls]
            ratios.append(min(filter(None, times[:-1])) / ours)
            *exact, binned = (f"{t:.3g} ({t / ours:.1f}x)" if t else "" for t in times)
            cells = [name, str(depth or "full"), f"{ours:.3g}", *exact, f"{ratios[-1]:.1f}x", binned]
            print(f"| {' | '.join(cells)} |", flush=True)
    print(f"geometric mean {np.exp(np.mean(np.log(ratios))):.2f}x, least {min(ratios):.2f}x")


def standard():
    fits({name: make for name, make in workloads.STANDARD.items() if has_data() or " x " in name})


def real():
    if has_data():
        fits(workloads.real(20_000, 10**9), shallow=8)


def narrow():
    fits(workloads.NARROW, shallow=8)


def untuned():
    fits(workloads.UNTUNED, shallow=8)


def middling():
    if has_data():
        fits(workloads.real(4_000, 20_000), shallow=8)


def other():
    fits(workloads.OTHER)


def has_data():
    return bool(os.environ.get("DTFRAMEWORK_DATA"))


def strategies():
    table = workloads.continuous(500_000)
    for depth in (10, None):
        theirs = seconds(peers.scikit_learn(*table, depth))
        report(f"Tsallis in NumPy, undeclared, depth {depth}", fit(cart(depth, criterion=Tsallis()), *table), theirs)
    if not has_data():
        return
    for name, make in workloads.real(20_000, 10**9).items():
        table = make()
        for depth in (8, None) if table[0][table[1]].dtype.kind != "f" else ():
            theirs = seconds(peers.scikit_learn(*table, depth), 0.5)
            report(f"Tsallis on {name}, depth {depth}", fit(cart(depth, criterion=Tsallis()), *table), theirs)
    table = reference.load("flights")
    report(
        "c45 on flights", fit(dt.Builder.c45(n_jobs=peers.THREADS), *table), seconds(peers.scikit_learn(*table, None))
    )


def calls():
    """What weights, validation and surrogates add."""
    tables = {name: workloads.STANDARD[name] for name in workloads.STANDARD if has_data() or " x " in name}
    tables |= {name: (workloads.NARROW | workloads.UNTUNED)[name] for name in ("military", "mortgages")}
    print("| table | a full tree | with unequal weights | with class weights | Builder() |")
    for name, make in tables.items():
        frame, target = make()
        plain, weights = fit(cart(None), frame, target), np.random.default_rng(0).lognormal(size=len(frame))
        balanced = frame[target].dtype.kind != "f" and fit(cart(None, class_weight="balanced"), frame, target)
        others = fit(cart(None), frame, target, sample_weight=weights), balanced, fit(dt.Builder(), frame, target)
        print(f"| {name} | {plain:.3g} | {' | '.join(f'{t / plain:.2f}x' if t else '' for t in others)} |", flush=True)
    print(f"cart() on 100,000 x 20 with 30% gaps: {fit(dt.Builder.cart(), *workloads.gaps(100_000)):.3g} s")


def boosting():
    tables = {"200,000 x 20": lambda: workloads.friedman(200_000)}
    for name, make in (tables | (workloads.real(20_000, 10**9) if has_data() else {})).items():
        frame, target = make()
        dataset, random = cart(4).dataset(frame, target), np.random.default_rng(0)
        if len(dataset.schema.classes) > 2:
            continue
        residual, weights = dataset.target - random.random(len(frame)), random.uniform(0.1, 1, len(frame))
        ours = seconds(lambda d=dataset, y=residual, w=weights: cart(4).build(d, y, sample_weight=w))
        report(f"a round of boosting on {name}", ours, seconds(peers.boosting_round(frame, target)), "XGBoost")


def predict():
    X, y, _ = peers.arrays(*workloads.continuous(200_000))
    ours, theirs = cart(14).build(X, y), DecisionTreeClassifier(max_depth=14).fit(X, y)
    ours.predict(X)  # Loads the kernels.
    for what, rows in (("200,000 rows, float32", X), ("200,000 rows, float64", X.astype(float)), ("one row", X[:1])):
        report(what, *(seconds(lambda model=model, rows=rows: model.predict(rows)) for model in (ours, theirs)))
    for name in ("adult", "flights") if has_data() else ():
        frame, target = reference.load(name)
        X, text = frame.drop(columns=target), reference.index()[name]["categorical"]
        encoder = make_column_transformer((OrdinalEncoder(), text), remainder="passthrough")
        models = cart(14).build(frame, target), make_pipeline(encoder, theirs).fit(X, frame[target])
        report(f"{name}, a frame with text", *(seconds(lambda model=model, X=X: model.predict(X)) for model in models))


def small():
    tables = {"150 x 4": load_iris(return_X_y=True), "2,000 x 20": peers.arrays(*workloads.continuous(2_000))[:2]}
    for name, (X, y) in tables.items():
        calls = cart(None).build, DecisionTreeClassifier().fit
        report(f"a fit of {name}", *(seconds(lambda call=call, X=X, y=y: call(X, y)) for call in calls))

    def run(*arguments, **environment):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=os.environ | environment)

    command = ["-m", "dtframework", "fit", "sample:weather", "--preset", "id3"]
    ours, theirs = (seconds(lambda a=arguments: run(*a), 5) for arguments in (command, ["-c", "import sklearn.tree"]))
    report("dtframework " + " ".join(command[2:]), ours, theirs, "import sklearn.tree")
    with tempfile.TemporaryDirectory() as folder:
        for attempt in ("first", "second"):
            taken = seconds(lambda: run("-m", "dtframework", "fit", "sample:penguins", NUMBA_CACHE_DIR=folder), most=1)
            print(f"the {attempt} fit of penguins on an empty kernel cache: {taken:.1f} s")


def scaling():
    times = [fit(cart(10), *workloads.continuous(rows), budget=4) for rows in (20_000, 200_000, 2_000_000)]
    print(f"ten times the rows at depth 10, from 20,000: {times[1] / times[0]:.1f}x, then {times[2] / times[1]:.1f}x")
    tables = {"2 classes": workloads.continuous(500_000), "regression": workloads.friedman(200_000)}
    for name, (frame, target) in (tables | ({"flights": reference.load("flights")} if has_data() else {})).items():
        for depth in (10, None):
            peak = peak_memory(lambda d=depth, frame=frame, target=target: cart(d).build(frame, target))
            print(f"peak memory, {name}, depth {depth}: {peak / (8 * frame.size):.2f} times the input as float64")


def peak_memory(call):
    call()
    tracemalloc.start()  # NumPy and numba both report their arrays to it.
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def limits():
    rng = np.random.default_rng(0)

    def numbers(rows, columns, gaps=0.0):
        X = rng.standard_normal((columns, rows), np.float32).T
        y = X[:, 0] + X[:, 1] * X[:, 2] + rng.standard_normal(rows, np.float32) > 0
        for column in X.T if gaps else ():
            column[rng.random(rows) < gaps] = np.nan
        return X, y

    def classes():
        y = rng.integers(1000, size=100_000)
        return rng.normal(size=(1000, 20))[y] + rng.normal(size=(len(y), 20)), y.astype(str)

    def categories():
        frame, target = workloads.categories(500_000, sizes=(50_000, 10, 100))
        return frame.drop(columns=target), frame[target]

    cases = {
        "10,000,000 x 20, depth 10": (cart(10), lambda: numbers(10_000_000, 20)),
        "10,000,000 x 20, full": (cart(None), lambda: numbers(10_000_000, 20)),
        "2,000 x 10,000, full": (cart(None), lambda: numbers(2_000, 10_000)),
        "1,000 classes, 100,000 x 20, full": (cart(None), classes),
        "50,000 categories, 500,000 x 3, full": (cart(None), categories),
        "fractional rows, 40% missing, 20,000 x 20, full": (
            dt.Builder.id3(missing="fractional"),
            lambda: numbers(20_000, 20, 0.4),
        ),
    }
    for name, (builder, make) in cases.items():
        X, y = make()
        builder.build(X[:2000], y[:2000])
        tracemalloc.start()
        start = time.perf_counter()
        tree = builder.build(X, y)
        taken, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {name} | {taken:.1f} s | {peak / 1e6:,.0f} MB | {tree.n_leaves:,} |", flush=True)


def everything():
    from dtframework.sklearn import TreeClassifier

    tables = [(dt.datasets.penguins(), "species"), workloads.gaps(100_000)]
    builders = {f"preset {name}": dt.Builder.preset(name) for name in PRESETS}
    for kind, base in (("pruner", dt.Pruner), ("missing", dt.MissingValuePolicy)):
        names = [WITH_PARAMETERS.get(name, name) for name in dt.registry.names(base) if name != "error"]
        builders |= {f"{kind} {name}": attrs.evolve(cart(None), **{kind: name}) for name in names}
    print("| call | penguins | 100,000 x 20 with 30% gaps |")
    for name, builder in builders.items():
        builder.build(*tables[0])  # Loads the kernels.
        times = [seconds(lambda b=builder, table=table: b.build(*table), 0.5) for table in tables]
        print(f"| {name} | {times[0]:.3g} | {times[1]:.3g} |", flush=True)
    frame, target = workloads.continuous(400_000)
    tree, X = cart(None).build(frame, target), frame.drop(columns=target)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder)
        frame.to_csv(path / "rows.csv", index=False)
        frame.to_parquet(path / "rows.parquet")
        command = [
            sys.executable,
            "-m",
            "dtframework",
            "fit",
            path / "rows.csv",
            "--preset",
            "id3",
            "--max-depth",
            "10",
        ]
        calls = {
            "dtframework fit rows.csv, depth 10": lambda: subprocess.run(command, check=True, capture_output=True),
            "compare, 5 folds at depth 10": lambda: dt.compare(cart(10), frame, target, folds=5),
            "TreeClassifier.fit": lambda: TreeClassifier(preset="id3").fit(X, frame[target]),
            "read CSV": lambda: cart(0).dataset(path / "rows.csv"),
            "read Parquet": lambda: cart(0).dataset(path / "rows.parquet"),
            "evaluate": lambda: tree.evaluate(frame),
            "node_table": lambda: tree.node_table(frame),
            "refit": lambda: tree.refit(frame),
            "explain": lambda: tree.explain(X.iloc[0]),
            "str": lambda: str(tree),
            "rules": lambda: str(tree.rules()),
            "to_dict": tree.to_dict,
            "to_networkx": tree.to_networkx,
            "pickle": lambda: pickle.loads(pickle.dumps(tree)),
        }
        for suffix in ("json", "png", "svg", "html", "dot", "graphml", "sql", "py", "onnx"):
            calls[f"save .{suffix}"] = lambda suffix=suffix: tree.save(path / f"tree.{suffix}")
        calls["load"] = lambda: dt.load(path / "tree.json")
        print(f"| call, on 400,000 x 20 and a tree of {tree.n_nodes:,} nodes | seconds |")
        for name, call in calls.items():
            print(f"| {name} | {seconds(call, most=1):.3g} |", flush=True)


if __name__ == "__main__":
    of_tables = (real, narrow, untuned, middling, standard, other)
    of_calls = (calls, boosting, strategies, predict, reading, small, scaling, limits, everything)
    parts = {part.__name__: part for part in (*of_tables, *of_calls)}
    if not has_data():
        print("DTFRAMEWORK_DATA is not set, so the real tables are left out.")
    for name in sys.argv[1:] or parts:
        print(f"\n## {name}", flush=True)
        parts[name]()
