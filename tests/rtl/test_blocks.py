from amaranth.sim import Simulator
from inkcell.rtl import IDSUnit, PrimeLabeller


def exchange(block, requests, count, **held):
    """Run a block in Amaranth's own simulator, as a user's design would."""
    results = []

    async def send(ctx):
        for port, value in held.items():
            ctx.set(getattr(block, port), value)
        for request in requests:
            ctx.set(block.i.payload, request)
            ctx.set(block.i.valid, 1)
            await ctx.tick().until(block.i.ready)
        ctx.set(block.i.valid, 0)

    async def receive(ctx):
        ctx.set(block.o.ready, 1)
        for _ in range(count):
            results.extend(await ctx.tick().sample(block.o.payload).until(block.o.valid))

    simulator = Simulator(block)
    simulator.add_clock(1e-6)
    simulator.add_testbench(send)
    simulator.add_testbench(receive)
    simulator.run_until(1e-3)
    return results


def test_the_ids_unit_clamps_bins_and_ignores_those_beyond_its_capacity():
    frame = [{"bin": bin_, "last": bin_ == 5} for bin_ in (1, 15, 5)]
    results = exchange(IDSUnit(resolution=16, reach=1, ink_bits=2, points=2), frame, 2, last_bin=9, ink=[2, 1])
    assert [(result.segment.end, result.last) for result in results] == [(5, 0), (9, 1)]


def test_a_full_prime_labeller_learns_no_more():
    requests = [{"partitions": [part], "lit": 1, "learn": 1} for part in (3, 1, 2, 1)]
    results = exchange(PrimeLabeller(features=1, partitions=4, labels=2), requests, 4)
    assert [(result.found, result.label) for result in results] == [(1, 0), (1, 1), (0, 0), (1, 1)]
