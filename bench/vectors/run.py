"""Measures recall against speed for vectorindex and its peers, on a set from ./prepare.

The engines take turns, round after round, so that a busy machine slows all alike.
The peers' indexes and the exact answers are kept in the set's folder for next time.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from engines import ENGINES, K, read_fvecs


def kth_scores(folder, base, queries):
    """Returns the exact cosine of each query's tenth nearest row."""
    path = folder / f"truth-{len(queries)}.npy"
    if not path.exists():
        best = np.full((len(queries), K), -2, dtype=np.float32)
        for start in range(0, len(base), 20_000):
            scores = queries @ np.array(base[start : start + 20_000]).T
            for i in np.nonzero(scores.max(axis=1) > best[:, 0])[0]:
                best[i] = np.sort(np.concatenate([best[i], scores[i][scores[i] > best[i, 0]]]))[-K:]
        np.save(path, best[:, 0])
    return np.load(path)


def recall(rows, base, queries, kth):
    """A row counts if it is as near as the tenth, so any of several copies does."""
    rows = rows.astype(np.int64)
    return float(((np.einsum("qd,qkd->qk", queries, base[rows]) >= kth[:, None] - 1e-6) & (rows >= 0)).mean())


def frontier(points):
    """Returns the points that no other beats on both counts, fastest first."""
    best = []
    for point in sorted(points, key=lambda p: p["cpu_us"]):
        if not best or point["recall"] > best[-1]["recall"]:
            best.append(point)
    return best


def time_at(points, target):
    """Interpolates the time at which an engine reaches a recall, if it does."""
    best = frontier(points)
    if best[-1]["recall"] < target:
        return "never"
    return f"{np.exp(np.interp(target, [p['recall'] for p in best], np.log([p['cpu_us'] for p in best]))):.0f}"


def measure(args):
    subprocess.run(["go", "build", "-o", args.folder / "worker", "./worker"], cwd=Path(__file__).parent, check=True)
    base, queries = read_fvecs(args.folder / "base.fvecs"), np.array(read_fvecs(args.folder / "queries.fvecs")[: args.queries])
    asked = args.folder / "asked.fvecs"
    asked.write_bytes((args.folder / "queries.fvecs").read_bytes()[: len(queries) * 4 * (queries.shape[1] + 1)])
    kth = kth_scores(args.folder, base, queries)
    engines = {name: ENGINES[name](name, args.folder, asked, args.threads, name in args.rebuild) for name in args.engines}

    runs = {name: {setting: [] for setting in engine.settings} for name, engine in engines.items()}
    for _ in range(args.rounds):
        for turn in range(max(map(len, runs.values()))):
            for name, engine in engines.items():
                for setting in engine.settings[turn : turn + 1]:
                    rows, times = engine.search(setting)
                    runs[name][setting].append({"recall": recall(rows, base, queries, kth), **times})

    def point(setting, rounds):
        cpu, wall = (min(r[key] for r in rounds) * 1e6 / len(queries) for key in ("cpu_s", "wall_s"))
        return {"setting": setting, "recall": rounds[0]["recall"], "cpu_us": cpu, "wall_us": wall}

    return {name: {"build": engines[name].build, "points": [point(*run) for run in runs[name].items()]} for name in engines}


def plot(results, path, title):
    import matplotlib.pyplot as plt
    from matplotlib.ticker import LogLocator, NullFormatter

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7.5, 4.5), layout="constrained")
    for name, result in results.items():
        best, ours = frontier(result["points"]), name in ("default", "scan", "graph")
        if len(best) == 1 or best[-1]["recall"] < 0.8:
            continue  # an exact scan, or off the chart
        label = f"vectorindex, {name}" if ours else name
        axes.plot([p["recall"] for p in best], [1e6 / p["cpu_us"] for p in best], "o-" if ours else "s--", markersize=4, label=label)
    axes.set(xlim=(0.8, 1), yscale="log", xlabel="Recall@10", ylabel="Queries per second, one thread", title=title)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="lower left")
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("engines", nargs="+", choices=ENGINES)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    parser.add_argument("--threads", type=int, default=2, help="that build an index")
    parser.add_argument("--rebuild", nargs="*", default=[], help="peers to build again, though they were saved")
    parser.add_argument("--plot", help="SVG file to write")
    parser.add_argument("--title", default="")
    args = parser.parse_args()

    results = measure(args)
    (args.folder / "results.json").write_text(json.dumps(results, indent=1))
    for name, result in results.items():
        for p in result["points"]:
            print(f"{name:11} {p['setting']!s:14} recall {p['recall']:.3f} {p['cpu_us']:7.0f} µs CPU {p['wall_us']:7.0f} µs wall")
    print("\n| Index | µs at 0.95 | µs at 0.97 | Build, CPU s | Build, wall s | Threads | MB |\n|---|---|---|---|---|---|---|")
    for name, result in results.items():
        build, times = result["build"], " | ".join(time_at(result["points"], target) for target in (0.95, 0.97))
        print(f"| {name} | {times} | {build['cpu_s']:.1f} | {build['wall_s']:.1f} | {build['threads']} | {build['bytes'] / 1e6:.0f} |")
    if args.plot:
        plot(results, args.plot, args.title)


if __name__ == "__main__":
    main()
