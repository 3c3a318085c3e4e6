"""Spike sorting: find a tetrode's neurons on the host, and label later spikes on an iCEBreaker.

`python examples/spikes.py` leaves two recordings, the fit, a report and the IP folder in build/spikes.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from inkcell.scripts.cli import main

FOLDER = Path("build/spikes")
COLUMNS = [f"{feature} {wire} (µV)" for feature in ("trough", "peak") for wire in range(1, 5)]
NEURONS = {  # its trough on each wire in µV, its peak over its trough, and its share of the spikes
    "pyramidal A": ([-210, -120, -60, -90], 0.25, 0.30),
    "pyramidal B": ([-90, -190, -150, -50], 0.30, 0.20),
    "pyramidal C": ([-70, -60, -110, -220], 0.25, 0.05),
    "interneuron": ([-120, -70, -140, -100], 0.65, 0.45),
}
NOISE = 8  # µV

# The host learns four neurons, without being told which spike is whose. Whatever is far from all four will get −1.
# A labeller's time grows with its prototypes, and two for each neuron are enough.
FIT = """fit build/spikes/first.csv --ignore neuron -k 4 --max-distance auto
    --set n_prototypes=8 -o build/spikes/neurons.npz"""
# That fit labels another recording, on the fastest labeller that the board holds.
RUN = "run build/spikes/later.csv --truth neuron --fit build/spikes/neurons.npz --board icebreaker -o build/spikes"


def recording(seed: int, spikes: int, artefacts: int = 0) -> pd.DataFrame:
    """Each spike's trough and peak on four wires. An artefact, which is alike on all wires, has the neuron −1."""
    random = np.random.default_rng(seed)
    events = {"-1": random.uniform(150, 300, (artefacts, 1)) * np.repeat([-1, 1], 4)}
    for name, (troughs, rebound, share) in NEURONS.items():
        strengths = random.normal(1, 0.06, (round(share * spikes), 1))
        events[name] = strengths * np.outer([1, -rebound], troughs).ravel()
    tables = (pd.DataFrame(random.normal(uv, NOISE), columns=COLUMNS).assign(neuron=who) for who, uv in events.items())
    return pd.concat(tables).round(1).sample(frac=1, random_state=random)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    recording(seed=0, spikes=4000).to_csv(FOLDER / "first.csv", index=False)
    recording(seed=1, spikes=10_000, artefacts=100).to_csv(FOLDER / "later.csv", index=False)
    sys.exit(main(FIT.split()) or main(RUN.split()))
