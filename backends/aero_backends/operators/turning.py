"""Orientations as coordinates: quaternions that move at an angular velocity in their own axes."""

from __future__ import annotations

from aero_core.kernels import (
    TINY,
    Quat,
    Vec3,
    conjugate,
    cos,
    cross,
    dot,
    formula,
    kernel,
    largest,
    normalised,
    quat_exp,
    quat_log,
    sin,
    sqrt,
    where,
)

_SMALL = 0.01
"""Under this square of the angle, the series below are exact to rounding."""


@formula
def _small_exp(turn: Vec3) -> Quat:
    x = 0.25 * dot(turn, turn)  # The half angle, squared.
    cosine = 1.0 - x * (1 / 2 - x * (1 / 24 - x * (1 / 720 - x * (1 / 40320))))
    scale = 0.5 - x * (1 / 12 - x * (1 / 240 - x * (1 / 10080 - x * (1 / 725760))))
    return Quat(cosine, scale * turn.x, scale * turn.y, scale * turn.z)


@kernel
def turned(orientation: Quat, turn: Vec3) -> Quat:
    """q exp(θ)."""
    small = largest(dot(turn, turn)) < _SMALL
    return normalised(orientation * (_small_exp(turn) if small else quat_exp(turn)))


@formula
def turn_between(start: Quat, end: Quat) -> Vec3:
    return quat_log(conjugate(start) * end)


@kernel
def turn_rate(turn: Vec3, spin: Vec3) -> Vec3:
    """θ' = ω + θ×ω / 2 + c θ×(θ×ω), with c = (1 - (a/2) cot(a/2)) / a² and a = |θ|."""
    x = dot(turn, turn)
    c = 1 / 12 + x * (1 / 720 + x * (1 / 30240 + x * (1 / 1209600 + x * (1 / 47900160))))
    if largest(x) >= _SMALL:
        half = 0.5 * sqrt(x)
        c = where(x < _SMALL, c, (1.0 - half * cos(half) / (sin(half) + TINY)) / (x + TINY))
    across = cross(turn, spin)
    return spin + 0.5 * across + c * cross(turn, across)
