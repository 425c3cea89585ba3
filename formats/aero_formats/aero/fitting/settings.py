"""Fits settings to a configuration."""

from __future__ import annotations

import attrs

from aero_core import Settings
from aero_formats.aero.configuration import THRESHOLDS
from aero_formats.aero.fitting.ledger import Ledger

_HELD = (
    "integrator tolerance dt min_dt max_dt collisions contact contact_dt "
    "bounce_speed overlap stick_speed roll_speed"
)


def fit_settings(settings: Settings, ledger: Ledger) -> Settings:
    ledger.unheld("scene", settings, _HELD, "the setting ")
    dropped = [
        second
        for first, second in THRESHOLDS.values()
        if getattr(settings, first) is None and getattr(settings, second) is not None
    ]
    if settings.contact not in (None, "rigid", "compliant"):
        dropped.append("contact")
    if settings.integrator and settings.integrator != "rk45" and settings.tolerance:
        ledger.lose("scene", f"the setting integrator {settings.integrator!r}", "written as rk45")
    elif settings.integrator != "rk45":
        dropped += [name for name in ("integrator", "tolerance") if getattr(settings, name)]
    if settings.max_dt and settings.max_dt < (settings.min_dt or 0):
        dropped.append("min_dt")
    for name in dropped:
        ledger.lose("scene", f"the setting {name} {getattr(settings, name)!r}", "dropped")
    return attrs.evolve(settings, **dict.fromkeys(dropped))
