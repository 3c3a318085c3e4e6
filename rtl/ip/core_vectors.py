"""A whole job on a core's buses, with what the model predicts of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...reference.clusterer import Clusterer
from ..axi import OKAY
from ..common_registers import Event
from ..cores import kind_of
from ..driver import pack_frame
from ..registers import REASON_SHIFT, Refusal
from .example import example_points, shrunk
from .vectors import Channel, Vectors, ports_of

_POINTS = 18
_UNSEEN = 7
_CELLS = 48
_STEPS = 6

_WRITE = Channel(("s_axi_wdata", "s_axi_awaddr", "s_axi_wstrb"), ("s_axi_awvalid", "s_axi_wvalid"), "s_axi_awready")
_WRITTEN = Channel(("s_axi_bresp",), ("s_axi_bvalid",), "s_axi_bready")
_READ = Channel(("s_axi_araddr",), ("s_axi_arvalid",), "s_axi_arready")
_VALUE = Channel(("s_axi_rdata", "s_axi_rresp", "irq"), ("s_axi_rvalid",), "s_axi_rready")


def _beats(words: Any, bus_words: int) -> Iterator[tuple[int, int, bool]]:
    """A frame's TDATA, TKEEP and TLAST."""
    frame, size = pack_frame(words), 2 * bus_words
    for first in range(0, len(frame), size):
        part = frame[first : first + size]
        yield int.from_bytes(part, "little"), 2 ** len(part) - 1, first + size >= len(frame)


def core_vectors(fitted: Clusterer, core: Any) -> Vectors:
    """Configure, fit, label those points and a few more, and read the results."""
    capacity, table = core.capacity, {entry.name: entry for entry in core.registers}
    small = shrunk(fitted, _CELLS, _STEPS)
    points = example_points(small, _POINTS + _UNSEEN)
    model = small.fit_quietly(points[:_POINTS])
    job = kind_of(capacity).plan_job(model, capacity)
    vectors = Vectors(ports_of(core), job.fit_limit + (len(points) + 1) * job.label_limit)
    fields = ("tdata", "tkeep", "tlast", "tuser")[: 3 + bool(capacity.user_bits)]
    beats, labels = (
        Channel(tuple(f"{bus}_{field}" for field in fields), (f"{bus}_tvalid",), f"{bus}_tready")
        for bus in ("s_axis", "m_axis")
    )

    def write(name: str, value: int | list[int]) -> None:
        for address, word in table[name].split(value):
            vectors.send(_WRITE, word, address, -1)
            vectors.expect(_WRITTEN, OKAY)

    def read(name: str, value: int, interrupt: bool) -> None:
        vectors.send(_READ, table[name].address)
        vectors.expect(_VALUE, value, OKAY, interrupt)

    def send(rows: Any) -> None:
        """Each beat's TUSER is its number."""
        for number, beat in enumerate(_beats(model.input_words(rows), capacity.bus_words)):
            vectors.send(beats, *(*beat, number)[: len(fields)])

    read("identity", table["identity"].reset, False)
    write("identity", 0)
    read("refusal", Refusal.NO_REGISTER << REASON_SHIFT | table["identity"].address, False)
    for name, value in {**job.values, "interrupt_enable": Event.FITTED | Event.FAILED, "start": 1}.items():
        write(name, value)
    send(points[:_POINTS])
    send(points)
    for number, beat in enumerate(_beats(model.predict(points), capacity.point_lanes)):
        vectors.expect(labels, *(*beat, number * points.shape[1] // capacity.bus_words)[: len(fields)])
    read("status", model.status_, True)
    read("clusters", model.n_clusters_, True)
    for cluster, size in enumerate(np.append(model.cluster_sizes_, 0)[:3]):
        write("cluster", cluster)
        read("cluster_size", size, True)
    return vectors
