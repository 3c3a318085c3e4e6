"""Faults in the shell: buses, registers and frames."""

from faults import Fault, bench

SCA_CORE = bench("sca", "core")
PROTOCOL = bench("sca", "protocol")

FAULTS = {
    "stall: TUSER": Fault(
        "shell.py", "users.ready.eq(out.tready & labels.tvalid)", "users.ready.eq(labels.tvalid)", SCA_CORE
    ),
    "control: write while busy": Fault("registers.py", "allowed & (anytime | ~self.locked)", "allowed", PROTOCOL),
    "control: late TLAST": Fault("shell.py", "due.any() | torn", "(due.any() & ~over) | torn", PROTOCOL),
}
