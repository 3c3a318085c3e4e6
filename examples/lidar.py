"""LiDAR boxes: the core takes a sweep with the ground removed, and sends a box for each object.

`python examples/lidar.py` leaves the sweep, the boxes (records.csv), a report and the IP folder in build/lidar.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from inkcell.scripts.cli import main

FOLDER = Path("build/lidar")
COLUMNS = ["x (m)", "y (m)", "z (m)"]
SIZES = {"car": (4.4, 1.8, 1.5), "van": (5.8, 2.1, 2.5), "cyclist": (1.8, 0.6, 1.7), "walker": (0.5, 0.5, 1.7)}  # m
# What is found at each y
LANES = {-9.0: ["walker"], -5.5: ["car", "van"], -2.0: ["cyclist"], 3.0: ["car", "van"], 7.5: ["walker", "cyclist"]}
RAINDROPS = 400

# Returns within 0.3 m of each other are one object, if there are ten of them. The preset has these tolerances too,
# and the sizes of a core for a ULX3S.
COMMAND = "run build/lidar/sweep.csv --truth object --config lidar --cell-size 0.3 --min-points 10 -o build/lidar"


def sweep(seed: int = 0) -> pd.DataFrame:
    """A street, with the sensor at the origin. A raindrop has the object −1."""
    random = np.random.default_rng(seed)
    returns = {"-1": random.uniform([-36, -11, 0], [36, 10, 4], (RAINDROPS, 3))}
    for number, (y, x) in enumerate(product(LANES, range(-32, 33, 8))):
        kind = random.choice(LANES[y])
        size = np.array(SIZES[kind])
        centre = np.array([x + random.uniform(-0.5, 0.5), y + random.uniform(-0.5, 0.5), size[2] / 2])

        # Returns come from the end and the side that face the sensor, and thin out with distance.
        area = (size[0] + size[1]) * size[2]
        count = round(4000 * area / (10 + np.hypot(x, y)))
        on_box = random.uniform(-0.5, 0.5, (count, 3))
        faces = random.choice(2, count, p=size[[1, 0]] / size[:2].sum())  # 0 is the end, and 1 the side
        on_box[range(count), faces] = -0.5 * np.sign(centre[faces])
        returns[f"{kind} {number}"] = random.normal(centre + on_box * size, 0.02)

    tables = (pd.DataFrame(xyz, columns=COLUMNS).assign(object=name) for name, xyz in returns.items())
    street = pd.concat(tables, ignore_index=True).round(3)
    return street.iloc[np.argsort(np.arctan2(street["y (m)"], street["x (m)"]))]  # as the sensor turns


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    sweep().to_csv(FOLDER / "sweep.csv", index=False)
    sys.exit(main(COMMAND.split()))
