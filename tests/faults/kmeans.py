"""Faults in the loop of `refine="kmeans"`."""

from faults import Fault, named_test


def bench(core, block):
    return named_test(f"sim/test_kmeans_core.py::test_the_block_follows_the_model[{core}-{block}]")


ASSIGNER, MOVER, REFINER, WALKER = (bench("sca", block) for block in ("assigner", "mover", "refiner", "walker"))

BY_FILE = {
    "kmeans/assigner.py": {
        "the queues overflow": ("under_way < depth - _UNCOUNTED", "under_way < depth + 40", ASSIGNER),
        "a cell is labelled by its corner": ("(low + high)[1:]", "(low + low)[1:]", ASSIGNER),
        "a label leaves with a point's first row": (
            "items.valid & items.payload.end",
            "items.valid",
            bench("hidualm", "assigner"),
        ),
    },
    "kmeans/mover.py": {
        "an empty cluster goes to the origin": ("self.job.moving & count.any()", "self.job.moving", MOVER),
        "only the last word can tell of a move": ("self.moved | (value != replaced)", "value != replaced", MOVER),
    },
    "kmeans/refiner.py": {
        "the steps have no limit": ("self.steps != self.most_steps", "1", REFINER),
        "the last items are not tallied": (
            'm.If(~assigner.busy):\n                m.next = "Close"',
            'm.If(1):\n                m.next = "Close"',
            REFINER,
        ),
    },
    "sca/cell_cursor.py": {
        "an axis of one cell never ends": (".eq(self._single[axis])", ".eq(0)", WALKER),
    },
    "sca/cell_walker.py": {
        "a walk ends before its last cells": ("scan.valid | p.busy | itemiser.busy", "scan.valid", WALKER),
    },
}
FAULTS = {name: Fault(file, *fault) for file, faults in BY_FILE.items() for name, fault in faults.items()}
