"""How aero's time and memory grow with a scene, and what a call and a start cost.

Every run is a process of its own, with one thread unless the study is of threads. The sizes of a
study take turns, and each time is the median of the rounds.
"""

import argparse
import statistics
import sys

import processes
import report
import studies


def _median(rows):
    """Of each figure that varies between the rounds."""
    rows = [row for row in rows if "failed" in row][:1] or rows
    return {
        heading: statistics.median(row[heading] for row in rows) if type(value) is float else value
        for heading, value in rows[0].items()
    }


def _rows(name, options):
    study = studies.STUDIES[name]
    rounds = {size: [] for size in study.sizes[: options.sizes]}
    for turn in range(options.repeats if study.repeated else 1):
        for size, done in rounds.items():
            print(f"{name}, round {turn + 1}: {size}", file=sys.stderr)
            done.append(processes.isolated(studies.figures, name, size, options.fraction))
    rows = [{study.label: size} | _median(done) for size, done in rounds.items()]
    for row in rows:
        if study.growth in row and study.growth in rows[0]:
            row["over the first"] = row[study.growth] / rows[0][study.growth]
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("studies", nargs="*", metavar="STUDY", help=", ".join(studies.STUDIES))
    add("-r", "--repeats", type=report.positive(int), default=3, help="rounds (default 3)")
    add("--fraction", type=report.positive(float), default=1.0, help="of each run's duration")
    add("--sizes", type=report.positive(int), metavar="N", help="only a study's first N rows")
    add("--json", type=report.output_path, metavar="FILE", help="write every figure")
    options = parser.parse_args()
    if unknown := [name for name in options.studies if name not in studies.STUDIES]:
        parser.error(f"{unknown[0]!r} is not one of {', '.join(studies.STUDIES)}")
    results = {"version": 1, "machine": processes.machine(), "fraction": options.fraction}
    found = results["studies"] = {}
    for name in options.studies or studies.STUDIES:
        found[name] = _rows(name, options)
        report.print_table(name, found[name])
        print(f"- target: {studies.STUDIES[name].target}\n")
        report.write_json(options.json, results)
    print("; ".join(map(str, results["machine"].values())))


if __name__ == "__main__":
    main()
