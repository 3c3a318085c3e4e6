"""Proves each of `claims` by induction, and so for any number of clocks. Each must also fail on a faulty RTL."""

import pytest
from faults import Fault, run_in_a_copy

# A claim, and the faults that must break it.
CLAIMS = {
    "labels_stay_on_offer('hidualm')": [],
    "labels_stay_on_offer('sca')": [Fault("pipeline.py", "m.If(self.o.ready | ~self.o.valid)", "m.If(1)")],
    "labels_stay_on_offer('point lanes')": [],
    "labels_stay_on_offer('labeller')": [],
    "labels_stay_on_offer('serial')": [Fault("serial/core.py", 'ports.wait_for("label", beats.tready)', "pass")],
    "each_request_has_one_answer()": [
        Fault("register_file.py", "bus.wvalid & ~bus.bvalid", "bus.wvalid"),
        Fault("register_file.py", "refused & self.settings.slverr", "refused"),
    ],
    "an_update_sees_the_last_one()": [Fault("ram.py", "same[2] | same[3]", "same[2]")],
    "the_prime_product_is_whole(2, 16)": [],
    "the_prime_product_is_whole(4, 4)": [
        Fault("labellers/rules/layout.py", "in self.primes).bit_length()", "in self.primes).bit_length() - 1")
    ],
    "the_stencil_divides_exactly(2, 12)": [
        Fault("sca/heat.py", "Array([0, *factors])", "Array([0, *(f - 1 for f in factors)])")
    ],
    "the_stencil_divides_exactly(6, 6)": [],
    "no_frame_has_two_tables()": [
        Fault("stream/scheduler.py", "~in_frame & counted & waiting_fit", "counted & waiting_fit"),
        Fault("stream/conductor.py", "heard & ~self.spare_in_use", "~self.spare_in_use"),
        Fault("stream/conductor.py", 'm.State("Stopping"), m.If(~self.in_use)', 'm.State("Stopping")'),
    ],
}
FAULTS = {f"{claim} with {fault.wrong}": (claim, fault) for claim, faults in CLAIMS.items() for fault in faults}


def verdict(folder, claim, fault=None):
    result = run_in_a_copy(folder, ("-c", f"from claims import *; print('verdict', prove(*{claim}))"), fault)
    print(result.stdout)
    return next((line.split()[1] for line in result.stdout.splitlines() if line.startswith("verdict")), None)


@pytest.mark.proof
@pytest.mark.parametrize("claim", CLAIMS)
def test_the_claim_holds(tmp_path, claim):
    assert verdict(tmp_path, claim) == "PASS"


@pytest.mark.proof
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_in_the_rtl_gives_a_counterexample(tmp_path, name):
    assert verdict(tmp_path, *FAULTS[name]) == "FAIL"


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_still_has_its_place_in_the_source(name):
    assert FAULTS[name][1].has_its_place()
