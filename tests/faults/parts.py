"""Faults in the library of parts."""

from faults import Fault, bench, jobs

IDS = bench("hidualm", "ids")
SERIAL_SCA = jobs("SERIAL_LATTICE")
SAMPLER = bench("hidualm", "sampler")

FAULTS = {
    "forward: from one clock back": Fault("ram.py", "Mux(p.same[0], new,", "Mux(0, new,", IDS),
    "forward: from two clocks back": Fault("ram.py", "Mux(p.same[1], self._word,", "Mux(0, self._word,", IDS),
    "forward: from three clocks back": Fault("ram.py", "older=Mux(same[2], self._word, landed)", "older=landed", IDS),
    "forward: from four clocks back": Fault("ram.py", "same[2] | same[3]", "same[2]", IDS),
    "rounding: front end": Fault("front_end.py", "Mux(p.truncating, 0,", "Mux(1, 0,", SERIAL_SCA),
    "sign: front end": Fault("front_end.py", "(p.offsets[lane] ^ flip)", "p.offsets[lane]", SERIAL_SCA),
    "stall: skid buffer": Fault("pipeline.py", "Mux(room, self.i.payload, spare)", "self.i.payload", SAMPLER),
}
