"""Radar pulses in a stream: one identity for each emitter, while emitters move, appear and fall silent.

`python examples/radar.py` leaves the pulses, a report, a picture and the IP folder in build/radar.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from inkcell.scripts.cli import main
from matplotlib.figure import Figure

FOLDER = Path("build/radar")
DWELLS, DWELL_MS = 30, 40  # the receiver's dwell is the stream's frame
SPURIOUS = 1500

# Pulses of one emitter lie within 10 MHz, 1 µs and 5° of each other, and bearings wrap. The preset has these
# tolerances too, and the sizes of a core for a ULX3S. Each pulse carries its time of arrival through the core.
COMMAND = """stream build/radar/pulses.csv --frame-by dwell --user toa_us --truth emitter
    --config radar --cell-size 10,1,5 --period 0,0,360 -o build/radar"""


class Emitter(NamedTuple):
    carrier: float  # MHz
    width: float  # µs
    bearings: tuple[float, float]  # degrees, at the start and at the end
    interval: float  # ms between pulses
    silent: range = range(0)  # dwells


EMITTERS = {
    "ship": Emitter(9410, 1.0, (110, 110), 0.4),
    "second ship": Emitter(9450, 1.0, (150, 75), 0.7),  # passes behind the first
    "aircraft": Emitter(9900, 4.0, (320, 400), 0.3),  # flies through north
    "air search": Emitter(2900, 25.0, (205, 205), 2.0),  # only 20 pulses in a dwell
    "weather": Emitter(5600, 2.0, (285, 285), 0.9, silent=range(12, 15)),
    "newcomer": Emitter(15_200, 0.5, (260, 225), 0.25, silent=range(17)),
}


def pulses(seed: int = 0) -> pd.DataFrame:
    """Pulse descriptors in the order of their arrival. A spurious pulse has the emitter −1."""
    random, end = np.random.default_rng(seed), DWELLS * DWELL_MS

    def train(emitter: str, ms: np.ndarray, readings: np.ndarray) -> pd.DataFrame:
        table = pd.DataFrame(readings, columns=["carrier (MHz)", "width (µs)", "bearing (°)"]).round(2)
        return table.assign(toa_us=(1000 * ms).astype(int), dwell=(ms // DWELL_MS).astype(int), emitter=emitter)

    spurious = random.uniform([2000, 0, 0], [18_000, 40, 360], (SPURIOUS, 3))
    trains = [train("-1", random.uniform(0, end, SPURIOUS), spurious)]
    for name, (carrier, width, bearings, interval, silent) in EMITTERS.items():
        ms = np.arange(random.uniform(0, interval), end, interval)
        ms = ms[~np.isin(ms // DWELL_MS, silent)]
        readings = random.normal([carrier, width, 0], [2, 0.08, 1.5], (len(ms), 3))
        readings[:, 2] = (readings[:, 2] + np.interp(ms, [0, end], bearings)) % 360
        trains.append(train(name, ms, readings))
    return pd.concat(trains).sort_values("toa_us", ignore_index=True)


def picture(heard: pd.DataFrame, labels: pd.Series) -> Figure:
    """What goes into the core, beside what comes out."""
    figure = Figure(figsize=(8, 2.8), dpi=110, layout="constrained")
    before, after = figure.subplots(1, 2, sharex=True, sharey=True)
    seconds, bearings = heard.toa_us / 1e6, heard["bearing (°)"]
    before.scatter(seconds, bearings, s=1.5, color="0.25", linewidths=0)
    for label in np.unique(labels):
        colour = "0.75" if label < 0 else f"C{label}"
        after.scatter(seconds[labels == label], bearings[labels == label], s=1.5, color=colour, linewidths=0)
    before.set(title="Radar pulses in", xlabel="time (s)", ylabel="bearing (°)", yticks=range(0, 361, 90))
    after.set(title="Emitters out, as the RTL labels them", xlabel="time (s)")
    return figure


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    heard = pulses()
    heard.to_csv(FOLDER / "pulses.csv", index=False)
    if status := main(COMMAND.split()):
        sys.exit(status)
    picture(heard, pd.read_csv(FOLDER / "labels.csv").label).savefig(FOLDER / "radar.png")
