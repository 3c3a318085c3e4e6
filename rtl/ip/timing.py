"""The timing diagrams of the datasheets and the manual. A test holds the order of their edges to the Verilog.

A column is one clock only in a diagram that shows `aclk`. In the others it is any number.
"""

from .waves import Lane


def lane(name: str, wave: str, *data: str) -> Lane:
    """In a `wave`, a dot holds the last value, | marks clocks that are left out, z is idle and x is any value.

    A digit from 2 up is the colour of the next of `data`.
    """
    return {"name": name, "wave": wave, "data": list(data)}


def job(records: bool = True) -> list[Lane]:
    """A learner fits one frame, and then labels another."""
    return [
        lane("s_axi", "z2...z............2..z......", "settings, start", "clear_events"),
        lane("s_axis", "z.....3..z............4..z..", "fit frame", "any frame"),
        lane("phase", "2....3....3..2........4...2.", "idle", "load", "learning", "idle", "predict", "idle"),
        lane("irq", "0............1.......0......"),
        lane("m_axis", "z......................4..z.", "its labels"),
        *[lane("m_axis_records", "z.............5..z..........", "records")] * records,
    ]


def stream() -> list[Lane]:
    """A stream that runs free, from its first frame until its second fit is under way."""
    labels = (f"{number}: {'by fit 1' if number > 2 else 'all −1'}" for number in range(5))
    return [
        lane("s_axis", "z2...2...2....2...2...z...", *(f"frame {number}" for number in range(5))),
        lane("learner", "z.....3......z.....4......", "makes fit 1 from frame 0", "makes fit 2 from frame 3"),
        lane("m_axis", "z.2...2...2....3...3...z..", *labels),
        lane("TID bit 0", "z.1...0........1...0...z.."),
        lane("m_axis_records", "z.....5.z.5.z..5.z.5.z.5.z", *(f"set {number}" for number in range(5))),
    ]


def beats() -> list[Lane]:
    """A labeller's frame of four points, clock by clock, with a pause on the way in and a stall on the way out."""
    return [
        lane("aclk", "p......|......"),
        lane("s_axis_tvalid", "01.01.0|......"),
        lane("s_axis_tready", "1......|......"),
        lane("s_axis_tdata", "x23x45x|......", *"ABCD"),
        lane("s_axis_tlast", "0....10|......"),
        lane("m_axis_tvalid", "0......|1....0"),
        lane("m_axis_tready", "1......|.01..."),
        lane("m_axis_tdata", "x......|23.45x", *"abcd"),
        lane("m_axis_tlast", "0......|....10"),
    ]


def swap(banks: int = 2) -> list[Lane]:
    """A labeller takes a new fit while frames flow. With one bank, it must first finish the frame that is under way."""
    states = ("0 live", "2 waiting", "1 loading", "2 waiting", "0 live")
    between = "all −1" if banks == 1 else "by the old fit"
    return [
        lane("s_axi", "z..2..z.....2..z2.z.........", "load", "the image", "swap"),
        lane("s_axis", "z2......z.2.........z.2...z.", *(f"frame {number}" for number in range(3))),
        lane("table_state", "2...5....3.......5..2......." if banks == 1 else "2...5.3..........5..2.......", *states),
        lane("m_axis", "z.3......z.3.........z.4...z", "by the old fit", between, "by the new fit"),
    ]
