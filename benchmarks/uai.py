"""python -m benchmarks.uai FOLDER: the UAI instances, against their published answers."""

import argparse
import math
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import bnql
from benchmarks.timing import BUILD, PYTHON, measure, spell_seconds
from bnql.fronts.competition import solution

MEMORY = "6G"
SECONDS = {"PR": 20, "MAR": 60}


def whole_process(path, task):
    """Seconds, and whether the answer is the published one; None if there was none in time."""
    arguments = [path, "--uai", task, "--evidence", f"{path}.evid", "--memory", MEMORY]
    start = time.perf_counter()
    try:
        command = [*PYTHON, "-m", "bnql", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS[task])
    except subprocess.TimeoutExpired:
        return math.inf, None
    if done.returncode:
        return math.inf, None
    return time.perf_counter() - start, agrees(done.stdout.split()[1:], path, task)


def agrees(found, path, task):
    published = np.array(Path(f"{path}.{task}").read_text().split()[1:], float)
    # The published values have six significant digits.
    return np.allclose(np.array(found, float), published, rtol=1e-5 * (task == "PR"), atol=1e-5)


def opened(path, **limits):
    session = bnql.load(path, memory=MEMORY, **limits)
    session.run(f'observe from "{path}.evid"')
    return session


def ours(path):
    def prepare():
        workspace = opened(path).workspace
        return lambda: [float(solution(workspace.view, "PR").split()[1])]

    return prepare


def cotengra(path):
    """Random-greedy; if that is costly, 5 s of hyper-optimisation; then slicing to fit."""
    import cotengra as ctg

    workspace = opened(path).workspace
    fixed, inputs, arrays, offset = workspace.view.evidence().fixed, [], [], 0.0
    for potential in workspace.model.factor_potentials:
        scope, values = potential.scope, potential.values
        array = values[tuple(fixed.get(variable, slice(None)) for variable in scope)]
        if np.ndim(array):
            inputs.append([ctg.get_symbol(variable) for variable in scope if variable not in fixed])
            arrays.append(array)
        else:
            offset += math.log10(array)
    sizes = {ctg.get_symbol(variable): size for variable, size in workspace.model.sizes.items()}

    def work():
        greedy = ctg.RandomGreedyOptimizer(max_repeats=32, parallel=False, seed=0)
        tree = greedy.search(inputs, (), sizes)
        if tree.contraction_cost() > 2e9:
            hyper = ctg.HyperOptimizer(
                max_time=5, minimize="combo", parallel=False, optlib="random"
            )
            tree = min(tree, hyper.search(inputs, (), sizes), key=lambda one: one.combo_cost())
        if tree.max_size() > 2**27:
            tree = tree.slice(target_size=2**27)
        mantissa, exponent = tree.contract(arrays, strip_exponent=True)
        return [math.log10(mantissa) + exponent + offset]

    return lambda: work


def bounds(paths, cost):
    """How far each bound on log10 of the partition function is from the published value."""
    holding = 0
    for path in paths:
        published = float(Path(f"{path}.PR").read_text().split()[1])
        found = opened(path, max_cost=cost).partition(approximate=True)
        below, above = published - found.log10_lower, found.log10_upper - published
        holding += min(below, above) > -1e-5 * max(1, abs(published))
        print(f"{path.stem:<20}{below:9.2f} below{above:9.2f} above", flush=True)
    print(f"{holding} of {len(paths)} hold the published value")
    return int(holding < len(paths))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.uai", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--race", choices=["PR", "MAR", "cotengra", "bounds"], default="PR")
    parser.add_argument("--max-cost", type=float, default=1e8, help="for the bounds")
    parser.add_argument("--only", default="*", metavar="PATTERN")
    options = parser.parse_args()
    print(BUILD)
    paths, outcomes, ratios = sorted(options.folder.glob(f"{options.only}.uai")), [], []
    if options.race == "bounds":
        return bounds(paths, options.max_cost)
    for path in paths:
        if options.race != "cotengra":
            seconds, right = whole_process(path, options.race)
            outcomes.append(right)
            verdict = "  DIFFERS" * (right is not None and not right)
            print(f"{path.stem:<20}{spell_seconds(seconds):>9}{verdict}", flush=True)
            continue
        results = [measure(contender(path), SECONDS["PR"]) for contender in (ours, cotengra)]
        mine, theirs = (
            one.seconds if one.answers and agrees(one.answers, path, "PR") else math.inf
            for one in results
        )
        outcomes.append(math.isfinite(mine) or None)
        line = f"{path.stem:<20}bnql {spell_seconds(mine):>8}   cotengra {spell_seconds(theirs):>8}"
        if math.isfinite(mine + theirs):
            ratios.append(theirs / mine)
            line += f" {ratios[-1]:7.1f}x"
        print(line, flush=True)
    print(f"{sum(map(bool, outcomes))} of {len(paths)} right in time")
    if ratios:
        print(
            f"beside cotengra: {geometric_mean(ratios):.1f}x as the geometric mean of "
            f"{len(ratios)}; lowest {min(ratios):.2f}x"
        )
    return int(any(right is not None and not right for right in outcomes))


if __name__ == "__main__":
    sys.exit(main())
