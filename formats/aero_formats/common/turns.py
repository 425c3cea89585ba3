"""Between rotation matrices and quaternions."""

from __future__ import annotations

import numpy as np

from aero_core.kernels import Floats


def quaternion_of(rotation: Floats) -> tuple[float, float, float, float]:
    """The wxyz quaternion of a 3 by 3 rotation matrix."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation
    # This is 4 q qᵀ. Its row with the largest diagonal entry is the best conditioned multiple of q.
    products = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    row = products[np.argmax(np.diag(products))]
    w, x, y, z = (row / np.linalg.norm(row)).tolist()
    return w, x, y, z
