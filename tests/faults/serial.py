"""Faults in the serial engine, its compiler and the microprograms."""

from faults import Fault, jobs, named_test

HIDUALM, SCA = jobs("SERIAL_CORE"), jobs("SERIAL_LATTICE")
ALU = named_test("rtl/test_compiler.py::test_the_alu_at_the_ends_of_its_range")
RANDOM_PROGRAMS = named_test("rtl/test_compiler.py::test_a_random_program")
PLAIN_HIDUALM = named_test("rtl/test_microprograms.py::test_hidualm_equals_the_literal_reading")

FAULTS = {
    "comparison: engine branch": Fault("serial/engine.py", "result == y, less", "result[:8] == y[:8], less", HIDUALM),
    "comparison: unlike signs": Fault("serial/engine.py", "Mux(result[-1] ^ y[-1],", "Mux(0,", ALU),
    "sign: right shift": Fault("serial/engine.py", "x.as_signed() >> 1", "x >> 1", ALU),
    "width: engine load": Fault("serial/engine.py", "result[:-HALFWORD_BITS]", "result[:4]", HIDUALM),
    "order: a variable that a call changes": Fault(
        "serial/compiler.py", "self._copy(value) if in_danger else value", "value", RANDOM_PROGRAMS
    ),
    "order: a loop's variable": Fault(
        "serial/compiler.py", "if self._source.only_counts(name) else", "if True else", RANDOM_PROGRAMS
    ),
    "tie: nearest prototype": Fault("serial/tables.py", "if distance < least:", "if distance <= least:", PLAIN_HIDUALM),
    "tie: widest feature": Fault(
        "hidualm/program/prototypes.py", "spread > largest", "spread >= largest", PLAIN_HIDUALM
    ),
    "sampler: a pin does not hold": Fault("hidualm/program/sampler.py", " or self.pins[slot]", "", PLAIN_HIDUALM),
    "rounding: centre": Fault("hidualm/program/prototypes.py", "* 2 + size) //", "* 2) //", PLAIN_HIDUALM),
    "control: a row's old claims": Fault(
        "hidualm/program/cell_map.py",
        "self.claims[column] = self.unclaimed\n            self.table",
        "self.table",
        HIDUALM,
    ),
    "tie: lowest neighbour": Fault(
        "sca/program.py", "self.keys[other] < self.keys[lowest]", "self.keys[other] <= self.keys[lowest]", SCA
    ),
}
