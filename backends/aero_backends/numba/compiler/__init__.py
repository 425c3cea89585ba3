"""Turns kernels into object code with numba. Imported only when the cache misses."""
