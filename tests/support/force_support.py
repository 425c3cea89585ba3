"""Bodies whose accelerations read as the forces on them."""

import numpy as np

import aero_core as aero


def probe(name, *shapes, **more):
    """1 kg and 1 kg m² about its frame's origin, weightless, and touching nothing."""
    unit = {"mass": 1.0, "com": (0, 0, 0), "inertia": (1, 1, 1)}
    shapes = [shape if isinstance(shape, aero.Shape) else aero.Shape(shape) for shape in shapes]
    return aero.Body(name, shapes, **unit | {"gravity": False, "collides": False} | more)


def accelerations(scene, backend="auto"):
    """Linear and angular, a row for each body."""
    run = aero.Simulation(scene, backend=backend).run(0, accelerations=True)
    return run.acceleration[0], run.angular_acceleration[0]


def random_turn(random):
    quaternion = random.normal(size=4)
    return tuple(quaternion / np.linalg.norm(quaternion))
