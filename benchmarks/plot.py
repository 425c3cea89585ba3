"""A panel for each scene, with each engine's stepping time against its error."""

import math

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

_STYLES = {
    "aero": ("#0072b2", "o"),
    "aero-scipy": ("#56b4e9", "o"),
    "aero-numpy": ("#999999", "o"),
    "mujoco": ("#d55e00", "s"),
    "rapier": ("#009e73", "^"),
    "pybullet": ("#cc79a7", "D"),
    "exudyn": ("#e69f00", "v"),
}
_COLUMNS = 3
_ROUNDING = 1e-16
"""Where an error of zero is drawn on the logarithmic axis."""


def _marker(engine):
    colour, marker = _STYLES[engine]
    return {"color": colour, "marker": marker, "markersize": 8, "linestyle": "", "label": engine}


def _panel(axes, scene, rows):
    axes.set(xscale="log", yscale="log", xlabel="stepping time, s")
    axes.tick_params(which="minor", labelbottom=False, labelleft=False)
    for engine, row in rows.items():
        if "seconds" in row:
            measure, error = next(iter(row["accuracy"].items()))
            axes.plot(row["seconds"], max(error, _ROUNDING), **_marker(engine))
            axes.set_ylabel(measure)
    for limits, put in (
        (axes.dataLim.intervalx, axes.set_xlim),
        (axes.dataLim.intervaly, axes.set_ylim),
    ):
        low, high = map(math.log10, limits)
        margin = 0.05 * (high - low) + 0.05
        put(10 ** math.floor(low - margin), 10 ** math.ceil(high + margin))
    failed = [engine for engine, row in rows.items() if "failed" in row]
    axes.set_title(f"{scene} ({', '.join(failed)} failed)" if failed else scene, fontsize=10)
    axes.grid(alpha=0.3)


def draw(results, path):
    scenes = {
        scene: rows
        for scene, rows in results["scenes"].items()
        if any("seconds" in row for row in rows.values())
    }
    if not scenes:
        raise SystemExit("no run finished, so there is nothing to plot")
    columns, lines = min(_COLUMNS, len(scenes)), math.ceil(len(scenes) / _COLUMNS)
    figure = Figure(figsize=(max(3 * columns, 6), 2.8 * lines + 0.7), layout="constrained")
    for index, (scene, rows) in enumerate(scenes.items(), 1):
        _panel(figure.add_subplot(lines, columns, index), scene, rows)
    engines = [engine for engine in _STYLES if any(engine in rows for rows in scenes.values())]
    handles = [Line2D([], [], **_marker(engine)) for engine in engines]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    figure.suptitle("Left is faster, and lower is more accurate")
    figure.savefig(path, dpi=130)
