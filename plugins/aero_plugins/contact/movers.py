"""The bodies of large islands, as the sweeps move them."""

from __future__ import annotations

from aero_core.kernels import (
    ZERO,
    Floats,
    Mat3,
    Table,
    Vec3,
    Vec3s,
    cross,
    in_shared_lanes,
    kernel,
    slot,
    turned_diagonal,
)
from aero_core.plugin import Bodies
from aero_plugins.contact.lines import Mobility


class Movers(Table):
    """A row for each body. Rows beyond `count` take what is written and never read."""

    inverse_mass: Floats
    diagonal: Vec3s
    off_diagonal: Vec3s
    """Of the inverse inertia in world axes: xx, yy, zz, and yz, xz, xy."""
    velocity: Vec3s
    spin: Vec3s
    shift: Vec3s
    turn: Vec3s
    """Since the step began."""

    @slot
    @kernel
    def prepare(self, bodies: Bodies, mobility: Mobility) -> None:
        """Start from the velocities in `bodies`."""
        in_shared_lanes(self._prepare, 0, bodies.count, bodies, mobility)

    @kernel
    def _prepare(self, i: int, bodies: Bodies, mobility: Mobility) -> None:
        self.inverse_mass[i] = mobility.linear[i]
        m = turned_diagonal(bodies.rotation[i], mobility.angular[i])
        self.diagonal[i], self.off_diagonal[i] = (
            Vec3(m.x.x, m.y.y, m.z.z),
            Vec3(m.y.z, m.x.z, m.x.y),
        )
        self.velocity[i], self.spin[i] = bodies.velocity[i], bodies.spin[i]
        self.shift[i], self.turn[i] = ZERO, ZERO

    @kernel
    def turning(self, body: int, moment: Vec3) -> Vec3:
        d, o = self.diagonal[body], self.off_diagonal[body]
        return Mat3(Vec3(d.x, o.z, o.y), Vec3(o.z, d.y, o.x), Vec3(o.y, o.x, d.z)) @ moment

    @kernel
    def kicked(self, body: int, impulse: Vec3, moment: Vec3) -> tuple[Vec3, Vec3]:
        """The velocity and the spin that the body would have."""
        mobility: float = self.inverse_mass[body]
        spin = self.spin[body] + self.turning(body, moment)
        return self.velocity[body] + impulse * mobility, spin

    @kernel
    def kick(self, body: int, impulse: Vec3, moment: Vec3) -> None:
        self.velocity[body], self.spin[body] = self.kicked(body, impulse, moment)

    @kernel
    def yielding(self, body: int, lever: Vec3, impulse: Vec3) -> Vec3:
        """The change of a point's velocity from an impulse there."""
        turning = cross(self.turning(body, cross(lever, impulse)), lever)
        mobility: float = self.inverse_mass[body]
        return impulse * mobility + turning
