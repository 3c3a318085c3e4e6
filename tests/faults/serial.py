"""Faults in the serial engine and the microprograms."""

from faults import Fault, jobs

SERIAL_HIDUALM = jobs("SERIAL_CORE")
SERIAL_SCA = jobs("SERIAL_LATTICE")

FAULTS = {
    "comparison: engine branch": Fault(
        "serial/engine.py", "result == y, total[-1]", "result[:8] == y[:8], total[-1]", SERIAL_HIDUALM
    ),
    "width: engine cells": Fault(
        "serial/engine.py", "Cat(load.data, result[:-CELL_BITS])", "Cat(load.data, result[:4])", SERIAL_HIDUALM
    ),
    "tie: serial nearest point": Fault(
        "hidualm/program.py",
        "distance < least:\n                cluster",
        "distance <= least:\n                cluster",
        SERIAL_HIDUALM,
    ),
    "tie: serial neighbour": Fault(
        "sca/program.py", "self.keys[other] < self.keys[lowest]", "self.keys[other] <= self.keys[lowest]", SERIAL_SCA
    ),
}
