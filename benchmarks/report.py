"""Tables in Markdown, files of results, and the options that the commands share."""

import argparse
import json
import math
from pathlib import Path

import cases


def positive(kind):
    def number(text):
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
        return kind(text)

    return number


def output_path(text):
    if not Path(text).parent.is_dir() or Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a file in a folder that exists")
    return Path(text)


def write_json(path, results):
    if path:
        path.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")


def read_json(path):
    results = json.loads(path.read_bytes())
    if not isinstance(results, dict) or results.get("version") != 1 or "scenes" not in results:
        raise ValueError("expected what run.py --json writes, in version 1")
    return results


def _cell(value):
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= value < 1e7 else f"{value:.3g}"
    return "" if value is None else str(value)


def print_table(title, rows):
    """Each row is a dict, whose keys are the headings."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, *([_cell(row.get(heading)) for heading in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"## {title}\n")
    for line in lines if rows else ():
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print(flush=True)


def _row(engine, figures):
    return {
        "engine": engine,
        "seconds": figures["seconds"],
        "µs a step": 1e6 * figures["step_seconds"],
        "aero / it": figures.get("ratio"),
        **figures["accuracy"],
        "internal steps": figures["internal_steps"],
        "peak MB": figures["peak_megabytes"],
        "of which its own": figures["added_megabytes"],
    }


def _verdicts(case, rows):
    ratio = rows.get(case.rival, {}).get("ratio")
    if case.ratio and ratio:
        word = "met" if ratio <= case.ratio else "MISSED"
        yield f"target {word}: at most {case.ratio} of {case.rival}'s time"
    if accuracy := rows.get("aero", {}).get("accuracy"):
        measure, value = next(iter(accuracy.items()))
        yield f"target {'met' if value < case.limit else 'MISSED'}: {measure} under {case.limit:g}"


def print_scene(scene, results):
    rows = results["scenes"][scene]
    print_table(scene, [_row(engine, row) for engine, row in rows.items() if "seconds" in row])
    notes = [
        f"{engine} {outcome}: {row[outcome]}"
        for engine, row in rows.items()
        for outcome in ("skipped", "failed")
        if outcome in row
    ]
    if results["fraction"] == 1 and not results["settings"]:
        notes += _verdicts(cases.find(scene), rows)
    print("".join(f"- {note}\n" for note in notes), flush=True)
