"""Time aero beside other engines, and measure how accurate each is.

Every run is a process of its own with one thread, and the engines take turns. Only stepping is
timed. A ratio is the median, over the rounds, of aero's time over that engine's in the same round.
"""

import argparse
import json
import statistics
import sys
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import cases
import processes
import report
from trial import ENGINES, trial, version


def _scene(name):
    if cases.find(name) is None:
        raise argparse.ArgumentTypeError(f"{name!r} is not chain-N or {', '.join(cases.CASES)}")
    return name


def _engines(text):
    names = [n for n in ENGINES if not n.startswith("aero-")] if text == "all" else text.split(",")
    if unknown := [name for name in names if name not in ENGINES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(ENGINES)}")
    return text if text == "all" else list(dict.fromkeys(names))


def _setting(text):
    name, _, value = text.partition("=")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "scenes", nargs="*", type=_scene, metavar="SCENE", help=f"chain-N, {', '.join(cases.CASES)}"
    )
    add(
        "-e",
        "--engines",
        type=_engines,
        help=f"a list with commas from {', '.join(ENGINES)}; or all, which adds pybullet and "
        "exudyn to the default: aero, mujoco, rapier, and aero-scipy on chain-1000",
    )
    add("-r", "--repeats", type=report.positive(int), default=3, help="rounds (default 3)")
    add("--fraction", type=report.positive(float), default=1.0, help="of each scene's duration")
    add("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help="for aero")
    add("--json", type=report.output_path, metavar="FILE", help="write every figure")
    add("--plot", type=report.output_path, metavar="FILE", help="draw time against error")
    add("--read", type=Path, metavar="FILE", help="show an earlier --json file and run nothing")
    return parser.parse_args()


def _engines_for(scene, chosen):
    if isinstance(chosen, list):
        return chosen
    backends = ["aero", "aero-scipy"] if scene == "chain-1000" else ["aero"]
    return [*backends, "mujoco", "rapier", *(["pybullet", "exudyn"] if chosen else [])]


def _rounds(scene, options):
    """Each engine's trials. One that is skipped or fails is not tried again."""
    trials = {engine: [] for engine in _engines_for(scene, options.engines)}
    for turn in range(options.repeats):
        for engine, done in trials.items():
            if done and "seconds" not in done[-1]:
                continue
            print(f"{scene}, round {turn + 1}: {engine}", file=sys.stderr)
            try:
                arguments = scene, engine, options.fraction, options.set
                done.append(processes.isolated(trial, *arguments))
            except BrokenProcessPool:
                done.append({"failed": "its process died"})
    return trials


def _summary(trials, ours):
    if "seconds" not in trials[-1]:
        return trials[-1]
    summary = trials[-1] | {"rounds": [each["seconds"] for each in trials]}
    for figure in ("seconds", "step_seconds", "peak_megabytes", "added_megabytes"):
        summary[figure] = statistics.median(each[figure] for each in trials)
    if ours and "seconds" in ours[-1]:
        pairs = zip(ours, trials, strict=True)
        summary["ratio"] = statistics.median(a["seconds"] / b["seconds"] for a, b in pairs)
    return summary


def _measure(options):
    results = {
        "version": 1,
        "machine": processes.machine(),
        "packages": sorted(filter(None, map(version, ENGINES))),
        "fraction": options.fraction,
        "settings": dict(options.set),
        "scenes": {},
    }
    for scene in options.scenes or cases.CASES:
        trials = _rounds(scene, options)
        rows = {engine: _summary(done, trials.get("aero")) for engine, done in trials.items()}
        results["scenes"][scene] = rows
        report.print_scene(scene, results)
        report.write_json(options.json, results)
    return results


def main():
    options = _arguments()
    if options.read:
        try:
            results = report.read_json(options.read)
        except (OSError, ValueError) as error:
            sys.exit(f"{options.read}: {error}")
        for scene in results["scenes"]:
            report.print_scene(scene, results)
    else:
        results = _measure(options)
    print("; ".join([*map(str, results["machine"].values()), *results["packages"]]))
    if options.plot:
        import plot  # Only this needs matplotlib.

        plot.draw(results, options.plot)


if __name__ == "__main__":
    main()
