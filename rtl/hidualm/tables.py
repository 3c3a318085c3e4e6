"""The far side of the learner: the tables that a core can hold, their labellers, and the way to read them back."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring

from ...reference.hidualm.capacity import MAX_STATED_FEATURES, HiDUALMCapacity
from ...reference.hidualm.cell_map import MAP_FEATURES
from ..block import Fields, assign, select
from ..labellers.cell_map_memory import build_cell_map
from ..labellers.images import KIND_CODES
from ..labellers.ports import Labeller
from ..labellers.prototype_memory import PrototypeMemory, build_prototypes
from ..labellers.rules.labeller import RulesLabeller
from ..labellers.rules.memory import RuleMemory
from ..labellers.rules.readback import RulesReadback
from ..labellers.unbundler import Unbundler
from ..table_port import TablePort, table_port
from .layouts import map_capacity, prototype_capacity, rules_layout
from .registers import AUTOMATIC_KIND, MADE_KINDS


class Tables:
    """Builds into the module `m` the memories and labellers of the kinds of table that `capacity` has.

    The learner only ever writes a table, but for the rules, which it walks as it makes them. A core runs one
    job at a time, so each table has one bank, and its ports serve the learner, the labeller and the host in turn.
    """

    rules: RuleMemory  # the zoom writes it, and reads it through the first of its `walks`
    header: data.View  # of the rules, from the zoom
    extent: data.View  # their entries in use, likewise
    writers: dict[str, TablePort]  # for the learner: "cells" and "prototypes", as far as the core has them
    labellers: list[Labeller]  # they take turns
    chosen: Value  # the index of the one whose turn it is
    usable: Signal  # from the shell: there is a whole table
    host: TablePort  # reads the table's image
    is_map: Signal  # the settings ask for a cell map
    clash: Signal  # they ask for a table that the core cannot make

    def __init__(self, m: Module, capacity: HiDUALMCapacity, settings: Fields, bundled: Signal) -> None:
        self._m, self._capacity, self._settings, self._bundled = m, capacity, settings, bundled
        self._layout = layout = rules_layout(capacity)
        self.header, self.extent = Signal(layout.header, name="header"), Signal(layout.extent, name="extent")
        self.usable, self.host = Signal(name="usable"), table_port().create(path=("host",))
        self.writers, self.labellers = {}, []
        self._choose_kind()

        readers = 2 if capacity.rules else 0  # the labeller and the readback
        m.submodules.rules = self.rules = RuleMemory(layout, walks=1 + readers, leaf_readers=readers)
        images = {kind: table_port().create(path=(f"{kind}_image",)) for kind in capacity.tables}
        if capacity.cell_map:
            labeller, cells = build_cell_map(m, map_capacity(capacity))
            self._add("cells", labeller, cells.port, images["cells"])
        if capacity.rules:
            self._add_rules(images["rules"], images["prototypes"])
        elif "prototypes" in images:
            labeller, prototypes = build_prototypes(m, prototype_capacity(capacity))
            self._add("prototypes", labeller, prototypes.port, images["prototypes"])
        self.chosen = ~self.is_map if len(self.labellers) > 1 else Value.cast(0)

        # The host reads whichever image the settings ask for.
        turns = [self._kind == KIND_CODES[kind] for kind in images]
        for turn, image in zip(turns, images.values(), strict=True):
            m.d.sync += assign(image, go=self.host.go & turn & ~image.done & ~self.host.done, address=self.host.address)
        for name in ("done", "word", "refused"):
            m.d.sync += getattr(self.host, name).eq(select(turns, [getattr(image, name) for image in images.values()]))

    def _choose_kind(self) -> None:
        m, capacity, settings = self._m, self._capacity, self._settings
        cells, prototypes, rules = MADE_KINDS.values()
        self._kind = kind = Signal.like(settings.table_kind, name="kind")
        self.is_map, self.clash = Signal(name="is_map"), Signal(name="clash")
        has_threshold, fits_a_map = settings.threshold != 0, settings.features <= MAP_FEATURES
        usual = Mux(has_threshold, rules, Mux(fits_a_map & capacity.cell_map, cells, prototypes))
        m.d.sync += kind.eq(Mux(settings.table_kind == AUTOMATIC_KIND, usual, settings.table_kind))
        m.d.sync += self.is_map.eq(kind == cells)
        lacking = ~Cat(kind == KIND_CODES[name] for name in capacity.tables).any()
        if capacity.guard and capacity.features > MAX_STATED_FEATURES:
            lacking |= settings.marks_saturation & ~settings.auto_distance & (settings.features > MAX_STATED_FEATURES)
        m.d.sync += self.clash.eq(lacking | ((kind == cells) & ~fits_a_map) | ((kind != rules) & has_threshold))

    def _add(self, kind: str, labeller: Labeller, port: TablePort, *readers: TablePort) -> None:
        """Take a labeller, and let the learner and `readers` take turns on its memory's port."""
        m = self._m
        if labeller.point_lanes < self._capacity.point_lanes:
            m.submodules.unbundler = labeller = Unbundler(labeller, self._capacity.point_lanes)
            m.d.comb += labeller.bundled.eq(self._bundled)
        self.labellers.append(labeller)
        self.writers[kind] = writer = table_port().create(path=(f"{kind}_writer",))
        users = [writer, *readers]
        going = [user.go for user in users]
        m.d.sync += port.go.eq(Cat(going).any() & ~port.done)
        m.d.sync += assign(port, writing=writer.go, value=writer.value)
        m.d.sync += port.address.eq(select(going, [user.address for user in users]))
        for user in users:
            m.d.comb += assign(user, done=port.done & user.go, word=port.word, refused=port.refused)

    def _add_rules(self, image: TablePort, prototypes_image: TablePort) -> None:
        """The rules labeller has a prototype labeller inside, which also serves a table of prototypes alone."""
        m, layout, capacity = self._m, self._layout, prototype_capacity(self._capacity)
        m.submodules.prototypes = prototypes = PrototypeMemory(capacity)
        m.submodules.rules_labeller = labeller = RulesLabeller(capacity, layout)
        m.submodules.rules_readback = readback = RulesReadback(layout)
        wiring.connect(m, labeller.fallback.reads, prototypes.reads)
        wiring.connect(m, image, readback.port)
        for reader, walk, leaves in zip((labeller, readback), self.rules.walks[1:], self.rules.leaves, strict=True):
            wiring.connect(m, reader.reads, walk)
            wiring.connect(m, reader.leaves, leaves)
            m.d.comb += assign(reader, features=self._settings.features, header=self.header)
        m.d.comb += readback.extent.eq(self.extent)
        m.d.sync += labeller.bypass.eq(~self.usable | (self._kind != KIND_CODES["rules"]))
        self._add("prototypes", labeller, prototypes.port, prototypes_image, readback.prototypes)
