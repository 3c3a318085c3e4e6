"""The cocotb benches of a stream core."""

import numpy as np
import pytest
from inkcell.sim.benches.streams import BENCHES
from inkcell.sim.verification import verify
from stream_jobs import MODELS, SPAN, tracker_of

# A fit takes an event-driven simulator about a millisecond for each clock.
QUICK = {"sparse": {}, **{name: {"shape": 6, "max_steps": 2} for name in ("cells", "bundled cells")}}
QUICK |= {name: {"max_points": 6, "resolution": 8} for name in ("prototypes", "drawn map")}
POINTS = 32


@pytest.mark.soak
@pytest.mark.parametrize(
    ("core", "name"), [*(("sparse", name) for name in BENCHES), *((core, "core") for core in list(QUICK)[1:])]
)
def test_the_bench_passes(core, name):
    tracker = tracker_of(core)
    tracker.model.set_params(**QUICK[core])
    centres = SPAN * np.resize([0.15, 0.4, 0.6, 0.85], POINTS)[:, None]
    X = np.rint(centres + np.random.default_rng(0).normal(0, 0.7, (POINTS, MODELS[core].capacity.features)))
    (outcome,) = verify(tracker, X, benches=[name])
    assert outcome.failure is None
