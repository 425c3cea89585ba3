"""Drive a JBSim robot across its board until the far wall stops it."""

from pathlib import Path

import aero_core as aero

HERE = Path(__file__).parent

scene = aero.load(
    HERE / "robots.txt",
    robot="rover",
    board=HERE / "board.txt",
    start=(800, 400, 0),  # mm, mm and degrees, on the board
    speeds=(1200, 1200),  # motor ticks a second, which is 300 mm/s
)
simulation = aero.Simulation(scene, dt=0.005)

print("t (s)   x (mm)   speed (mm/s)   contacts")
for sample in simulation.samples(1.5, sample=0.25):
    x, speed = 1000 * sample.position[0, 0], 1000 * sample.velocity[0, 0]
    print(f"{sample.time:5.2f} {x:8.1f} {abs(speed):14.1f} {len(simulation.contacts):10}")
