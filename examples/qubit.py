"""A qubit discriminator: learn the borders between states from calibration shots, and tell a state in one read.

`python examples/qubit.py` leaves two sets of shots, the fit, a report and the IP folder in build/qubit.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from inkcell.scripts.cli import main

FOLDER = Path("build/qubit")
STATES = ["|0>", "|1>", "|2>"]
SHARES = [0.49, 0.49, 0.02]  # the last is leakage, which is rare
RESPONSES = np.array([[-12, 4], [10, 9], [14, -11]])  # each state's mean I and Q, in mV
NOISE = 4  # mV
LIFETIME = 15  # of an excited state, in readout windows

# Each cell of a map of the I/Q plane takes the state that is likeliest there.
FIT = "fit build/qubit/calibration.csv --classify --truth state -a sca -o build/qubit/states.npz"
# A labeller holds that map, and is scored on shots that it has not learnt from.
RUN = "run build/qubit/shots.csv --truth state --fit build/qubit/states.npz -o build/qubit"


def shots(seed: int, count: int) -> pd.DataFrame:
    """The integrated I and Q of each shot, and the state that was prepared."""
    random = np.random.default_rng(seed)
    states = random.choice(len(STATES), count, p=SHARES)
    # A state that decays during the readout answers as the one below it for the rest of the window.
    lasted = random.exponential(LIFETIME, (count, 1)).clip(max=1)
    means = lasted * RESPONSES[states] + (1 - lasted) * RESPONSES[(states - 1).clip(0)]
    table = pd.DataFrame(random.normal(means, NOISE), columns=["I (mV)", "Q (mV)"])
    return table.round(2).assign(state=np.take(STATES, states))


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    shots(seed=0, count=30_000).to_csv(FOLDER / "calibration.csv", index=False)
    shots(seed=1, count=20_000).to_csv(FOLDER / "shots.csv", index=False)
    sys.exit(main(FIT.split()) or main(RUN.split()))
