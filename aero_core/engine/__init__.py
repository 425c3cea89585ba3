"""From a scene to its motion: the compiled model, the protocols and the driver."""
