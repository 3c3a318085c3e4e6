"""Measures, on the compiled simulator, each figure that a datasheet bounds."""

import numpy as np
from inkcell.rtl.common_registers import PREDICT
from inkcell.rtl.cores import learner_of
from inkcell.rtl.cost import Bounds
from inkcell.rtl.driver import Driver, LabellerDriver
from inkcell.rtl.ip.example import example_targets
from inkcell.rtl.labellers import cost as labeller_cost
from inkcell.sim.compiled import CompiledLink

_SHORT_FRAMES = [1, 1, 1, 2, 1, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 9, 1]  # points; more than the way in holds
_RESTING = 5000  # clocks after the last label, in which a core falls idle. Too few could only lengthen a wait


def longest_wait(times, rate):
    """The least wait such that any n points in a row came within wait + n · rate clocks. The first was offered at 0.

    >>> longest_wait([0, 1, 2, 9, 10], rate=1)
    6
    """
    lateness = np.append(-1, times) - rate * np.arange(len(times) + 1)
    return int((lateness - np.minimum.accumulate(lateness)).max())


class Stopwatch:
    """A core, its `bounds`, and the `worst` that it has been seen to do.

    A rate and its wait bound a frame together. So the wait is measured at the bound's rate, where a rate that is
    too hopeful shows as a wait that grows with the frame; and the rate is what remains beside the bound's wait.
    """

    def __init__(self, link, driver, capacity, bounds):
        self.link, self.driver, self.capacity, self.bounds = link, driver, capacity, bounds
        self.worst = dict.fromkeys(Bounds._fields, 0)

    def note(self, **seen):
        for name, clocks in seen.items():
            self.worst[name] = max(self.worst[name], clocks)

    def exceeded(self):
        """Each bound that did not hold: what was seen, and what was promised."""
        promised = self.bounds._asdict()
        return {name: (seen, promised[name]) for name, seen in self.worst.items() if seen > promised[name]}

    def send(self, frames, reply):
        """Back to back. Gives the clock at which each point's last beat went in, and its label came out."""
        packed = [self.driver.frame(words) for words in frames]
        beats_in, beats_out = (clocks.astype(int) for clocks in self.link.time_frames(packed, reply))
        beat_bytes, lanes = 2 * self.capacity.bus_words, self.capacity.point_lanes
        taken, given = [], []
        for words, frame in zip(frames, packed, strict=True):
            points = np.arange(len(words))
            last_beats = ((points + 1) * (len(frame) // len(words)) - 1) // beat_bytes
            taken.append(beats_in[last_beats])
            given.append(beats_out[points // lanes] if reply else [])
            beats_in, beats_out = beats_in[last_beats[-1] + 1 :], beats_out[-(-len(words) // lanes) :]
        return np.concatenate(taken), np.concatenate(given)

    def note_rate(self, name, times):
        rate, wait = getattr(self.bounds, name), getattr(self.bounds, f"{name}_wait")
        self.note(**{name: (times[-1] + 1 - wait) / len(times), f"{name}_wait": longest_wait(times, rate)})

    def label(self, words):
        """One long frame on the idle core, and then many short ones with no pause."""
        taken, given = self.send([words], reply=True)
        self.note_rate("label", taken)
        self.note(latency=int((given - taken).max()))

        self.link.wait(min(self.bounds.label_wait, _RESTING))
        taken, _ = self.send([np.resize(words, (size, words.shape[1])) for size in _SHORT_FRAMES], reply=True)
        frames = np.repeat(np.arange(len(_SHORT_FRAMES)) + 1, _SHORT_FRAMES)
        self.note(label_wait=((taken + 1 - self.bounds.label * np.arange(1, len(taken) + 1)) / frames).max())
        self.link.wait(min(self.bounds.label_wait, _RESTING))


def time_job(model, X, probes, aligned=False):
    """Fit X on the model's core, with the frame sent `setup` clocks after `start`, and label each of `probes`."""
    y = example_targets(model, X)
    model = model.refitted_for_core(X, y=y)
    capacity, kind = model.core_capacity(), learner_of(model)
    link, job = CompiledLink(capacity), kind.plan_job(model, capacity)
    driver = Driver(link, kind.register_table(capacity))
    watch = Stopwatch(link, driver, capacity, kind.cost.bounds(model.settings_, capacity))
    driver.write("aligned", int(aligned))
    for name, value in job.values.items():
        driver.write(name, value)

    # Too short a `setup` shows as a longer `load_wait`. Driver.write would add clocks of its own.
    link.write(next(entry.address for entry in kind.register_table(capacity) if entry.name == "start"), 1)
    link.wait(watch.bounds.setup)
    taken, _ = watch.send([model.fit_words(X, y)], reply=False)
    watch.note_rate("load", taken)
    driver.wait_until_idle(job.fit_limit)
    assert driver.status == model.status_
    # The counters run from the frame's first word.
    fitting = sum(driver.read(f"{phase}_cycles") for phase in kind.phases if phase != PREDICT)
    watch.note(fit=fitting - int(taken[-1] - taken[0]))
    for points in probes:
        watch.label(model.input_words(points))
    return watch


def time_labeller(fit, probes):
    """Load a fit into a labeller alone, and label each of `probes`."""
    capacity = fit.core_capacity()
    link = CompiledLink(capacity)
    driver = LabellerDriver(link, capacity)
    driver.load(fit)
    watch = Stopwatch(link, driver, capacity, labeller_cost.bounds(capacity))
    for points in probes:
        watch.label(fit.input_words(points))
    return watch
