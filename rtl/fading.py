"""How counts fade from one frame to the next. The model is `reference.fading`."""

from amaranth import Value

from ..reference.fading import MEMORY_BITS, PHASE_STEP
from .arithmetic import add_up, partial_products
from .pipeline import Pipeline
from .registers import Register, setting


def fade(p: Pipeline, count: Value, memory: Value, turn: Value) -> None:
    """Add stages to `p` that give the `faded` count."""
    p.step(unfaded=count, turn=turn[:MEMORY_BITS])
    p.let(turns=[p.turn.shift_left(bit)[:MEMORY_BITS] for bit in range(MEMORY_BITS) if PHASE_STEP >> bit & 1])
    products = partial_products(p, kept=(p.unfaded, memory))
    add_up(p, 3, kept=products["kept"], phase=p.turns)
    p.step(faded=(p.kept + p.phase[:MEMORY_BITS])[MEMORY_BITS:][: len(count)])
    p.drop("unfaded", "turn", "turns", "kept", "phase")


def fading_registers(fades: bool) -> list[Register]:
    most = 2**MEMORY_BITS - 1
    registers = [
        setting(0x1F10, "memory", "the 256ths of each count that the next fit starts from", 0, most, keeps_fit=True),
        setting(0x1F14, "turn", "decides how faded counts round; add 1 for each fit", 0, most, keeps_fit=True),
    ]
    return registers if fades else []
