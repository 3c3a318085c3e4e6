"""Faults in HiDUALM's pipelined learner."""

from faults import Fault, bench, jobs

SAMPLER = bench("hidualm", "sampler")
IDS = bench("hidualm", "ids")
HIDUALM = jobs("ODD_CORE")
PRIMES = bench("hidualm", "primes")
LINKAGE = bench("hidualm", "linkage")
WIDE_HIDUALM = jobs("WIDE_CORE")

FAULTS = {
    "comparison: stratum length": Fault("sampler.py", "debt >= room", "debt > room", SAMPLER),
    "comparison: threshold": Fault("hidualm/ids.py", "p.value >= least_lit", "p.value > least_lit", IDS),
    "comparison: a flat is a rise": Fault("hidualm/ids.py", "rose=p.value > previous", "rose=p.value >= previous", IDS),
    "comparison: segment end": Fault(
        "labellers/rules/walker.py", "segment.end < p.item", "segment.end <= p.item", HIDUALM
    ),
    "comparison: MinCS": Fault(
        "hidualm/linker.py", "size >= settings.min_cluster", "size > settings.min_cluster", HIDUALM
    ),
    "width: ink sums": Fault("hidualm/ids.py", "range(points * (2**ink_bits - 1) + 1)", "range(2**ink_bits)", IDS),
    "width: prime product": Fault(
        "labellers/rules/layout.py", '"product": self.product_bits}', '"product": 6}', PRIMES
    ),
    "width: squares": Fault(
        "hidualm/linkage.py", "[: 2 * shapes.capacity.input_bits]", "[: shapes.capacity.input_bits + 3]", LINKAGE
    ),
    "width: pair total": Fault("hidualm/linkage.py", "shapes.distance + len(pairs)", "shapes.distance - 1", LINKAGE),
    "tie: minimum on a flat": Fault(
        "hidualm/ids.py", "(floor_start + p.before) >> 1", "(floor_start + p.bin) >> 1", IDS
    ),
    "tie: equal gaps": Fault("hidualm/scores.py", "top.gap <= link.gap", "top.gap < link.gap", HIDUALM),
    "tie: nearest anchor": Fault(
        "hidualm/frontier.py", "back.distance < back.entry", "back.distance <= back.entry", HIDUALM
    ),
    "forward: probes replayed": Fault(
        "labellers/rules/keys.py", "~p.answered | p.inserts | ~answers", "~p.answered | ~answers", PRIMES
    ),
    "bundle: leap past a sample": Fault("sampler.py", "until >= 2 * lanes", "until >= lanes", WIDE_HIDUALM),
}
