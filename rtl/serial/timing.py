"""The most clocks that a routine can take, read from its compiled code."""

from collections.abc import Callable, Collection, Mapping
from math import prod

from .instructions import BRANCHES, DIVISIONS, SHIFTS, Instruction, Listing, Loop, Microcode, Op

# For each routine that has loops: the most trips of each, in the order of the source. Leave out
# a `for` over a constant range, which the compiler counts.
Trips = Mapping[Callable, tuple[int, ...]]

_TO_BEGIN = 3  # the engine's states Fetch, Read and Begin


def instruction_clocks(op: Op, a: int, b: int, word_bits: int) -> int:
    """With these operands, and with ports that do not keep the engine waiting."""
    match op:
        case Op.STORE | Op.JUMP | Op.CALL | Op.RETURN:
            return _TO_BEGIN
        case Op.SHIFT_LEFT:
            return _TO_BEGIN + max(b, 1)
        case Op.SHIFT_RIGHT:
            return _TO_BEGIN + b + 1
        case Op.MULTIPLY:
            return _TO_BEGIN + max((a % 2**word_bits).bit_length(), 1)
    if op in DIVISIONS:
        return _TO_BEGIN + 3 * word_bits + (op == Op.DIVIDE)
    return _TO_BEGIN + 1


def most_clocks(code: Microcode, routine: Callable, trips: Trips, without: Collection[Callable] = ()) -> int:
    """The longest way through `routine` and what it calls, but for the routines in `without`."""
    at_address = {listing.addresses.start: function for function, listing in code.routines.items()}
    known = dict.fromkeys(without, 0)

    def slowest(instruction: Instruction) -> int:
        op, a, b, c = instruction
        factor = code.slots[a] if a >= code.first_constant else -1
        places = code.slots[b] if op in SHIFTS and b >= code.first_constant else code.word_bits
        called = longest(at_address[c]) if op == Op.CALL else 0
        return instruction_clocks(op, factor, places, code.word_bits) + called

    def longest(function: Callable) -> int:
        if function in known:
            return known[function]
        listing = code.routines[function]
        loops = _with_trips(function, listing, trips)
        # From the end backwards. No way goes back: instead, an instruction counts once for each trip.
        remaining = {listing.addresses.stop: 0}
        for address in reversed(listing.addresses):
            op, _, _, target = code.instructions[address]
            jumps_ahead = op in (Op.JUMP, *BRANCHES) and target > address
            enters_a_loop = any(loop.body == address + 1 for loop in loops)
            falls_through = op != Op.RETURN and (enters_a_loop or not (op == Op.JUMP and jumps_ahead))
            onward = [address + 1] * falls_through + [target] * jumps_ahead
            runs = prod(
                most + (address >= loop.test) for loop, most in loops.items() if loop.body <= address < loop.end
            )
            after = max((remaining[following] for following in onward), default=0)
            remaining[address] = runs * slowest(code.instructions[address]) + after
        known[function] = remaining[listing.addresses.start]
        return known[function]

    return longest(routine)


def _with_trips(function: Callable, listing: Listing, trips: Trips) -> dict[Loop, int]:
    counted = {loop: loop.trips for loop in listing.loops if loop.trips is not None}
    others, given = [loop for loop in listing.loops if loop.trips is None], trips.get(function, ())
    if len(given) != len(others):
        raise ValueError(f"{function.__qualname__} has {len(others)} loops, but trips for {len(given)}")
    return counted | dict(zip(others, given, strict=True))
