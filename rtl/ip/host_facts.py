"""What the templates of a core's drivers and wrappers are told, beside what its datasheet is."""

from typing import NamedTuple

from ...reference.outputs import output_quantiser
from ...reference.quantiser import Quantiser
from ..axi import ADDRESS_BITS
from ..common_registers import Event
from ..core import Core
from ..registers import Access, Register
from . import integer_scaling
from .facts import Facts
from .vectors import ports_of

_OF_THE_LAYOUT = ("features", "aligned")  # a driver is compiled for these
_OF_A_JOB = ("frame_points", "frame_packets")  # arguments of each fit
_STREAMS = {"points": "s_axis", "labels": "m_axis", "records": "m_axis_records"}
_DRIVER_STATUSES = {
    "BUS_ERROR": (-1, "`write` or `send` failed"),
    "WRONG_CORE": (-2, "the device, or an image, is not this core's"),
    "TIMEOUT": (-3, "the core did not finish in time"),
    "BAD_ARGUMENT": (-4, "nothing was done"),
    "REFUSED": (-5, "the register REFUSAL says what and why"),
    "BUSY": (-6, "no error, but not yet: call again"),
}


class Setting(NamedTuple):
    register: Register
    words: list[int]  # the configuration's

    @property
    def is_list(self) -> bool:
        return self.register.length is not None or self.register.words > 1


def host_facts(core: Core, quantiser: Quantiser, facts: Facts) -> Facts:
    """`quantiser` is the scaling of the design that `facts` tell of."""
    ports, settings = ports_of(core), _settings(core, facts)
    scalings = integer_scaling.integer_scalings(quantiser) if facts["ranges"] and not facts["samples"] else []
    takes_targets = facts["role"] == "learner" and facts.get("output_range")
    targets = integer_scaling.integer_scalings(output_quantiser(takes_targets, quantiser)) if takes_targets else []
    return {
        "driver_statuses": _DRIVER_STATUSES,
        "events": list(Event),
        "address_bits": ADDRESS_BITS,
        "layout_settings": [each for each in settings if each.register.name in _OF_THE_LAYOUT],
        "run_time_settings": [each for each in settings if each.register.name not in _OF_THE_LAYOUT],
        "integer_scalings": scalings,
        "integer_targets": targets,
        "integer_fraction_bits": integer_scaling.FRACTION_BITS,
        "integer_tie": integer_scaling.TIE,
        "core_ports": ports,
        "streams": {stream: prefix for stream, prefix in _STREAMS.items() if f"{prefix}_tdata" in ports},
    }


def _settings(core: Core, facts: Facts) -> list[Setting]:
    """Those that a fit or a stream begins with. One that the configuration does not use has its value after reset."""
    written = {address: word for _, address, word in facts.get("writes", ())}
    arguments = _OF_A_JOB if facts["role"] == "learner" else ()
    return [
        Setting(entry, [written.get(address, word) for address, word in entry.split(_after_reset(entry))])
        for entry in core.registers
        if entry.access == Access.SETTING and not entry.anytime and entry.name not in arguments
    ]


def _after_reset(entry: Register) -> int | list[int]:
    return [entry.reset] * entry.length if entry.length and not isinstance(entry.reset, list) else entry.reset
