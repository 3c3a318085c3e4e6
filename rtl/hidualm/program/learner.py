"""The course of a fit: store the points, zoom, merge, and write the table."""

from ....reference.hidualm.capacity import HiDUALMCapacity
from ....reference.hidualm.cell_map import MAP_FEATURES
from ....reference.hidualm.settings import Settings
from ....reference.sampler import HASH_BITS, MAX_FRAME_POINTS
from ....reference.status import Status
from ...serial.places import Machine, Port, Variable
from ...serial.program import Program
from ...serial.tables import CELLS, PROTOTYPES, Table
from ...serial.timing import Trips
from .cell_map import MapDrawer
from .merge import Merge
from .prototypes import PrototypeFinder
from .store import Store
from .zoom import Zoom


class HiDUALMProgram(Program):
    """Only the store lasts through a fit. The zoom, the merge and the table take turns in the rest of the RAM."""

    table_kind = Port()
    automatic = Port()

    kind = Variable()  # of the table that this fit makes

    def __init__(self, capacity: HiDUALMCapacity) -> None:
        # The widest values are a sum of distances over all pairs, and the sampler's fraction of a stratum.
        sum_bits = capacity.lifted_bits + capacity.max_pairs.bit_length()
        super().__init__(machine := Machine(max(sum_bits, HASH_BITS + MAX_FRAME_POINTS.bit_length()) + 1))
        self.capacity, self.largest_size = capacity, capacity.points
        self.has_cells, self.has_prototypes = ("cells" in capacity.tables), ("prototypes" in capacity.tables)
        self.axes = min(capacity.features, MAP_FEATURES)

        self.store = store = Store(machine, capacity)
        with machine.scratch():
            self.zoom = Zoom(machine, capacity, store)
        with machine.scratch():
            self.merge = Merge(machine, capacity, store)
        self.table = Table(
            machine,
            features=capacity.features,
            input_bits=capacity.input_bits,
            clusters=capacity.clusters,
            cells=capacity.resolution**self.axes * self.has_cells,
            prototypes=capacity.prototypes * self.has_prototypes,
        )
        with machine.scratch():
            self.drawer = MapDrawer(machine, capacity, store, self.table)
        self.finder = PrototypeFinder(machine, capacity, store, self.table)
        self.phases = (self.zoom.run, self.merge.run, self.tabulate)

    def trips(self, settings: Settings) -> Trips:
        clusters = min(settings.n_clusters or self.capacity.clusters, self.capacity.clusters)
        prototypes = min(max(settings.n_prototypes, clusters), self.capacity.prototypes)
        return {
            **super().trips(settings),
            **self.table.trips(self.axes, prototypes),
            **self.store.trips(),
            **self.zoom.trips(settings),
            **self.merge.trips(settings),
            **self.drawer.trips(),
            **self.finder.trips(prototypes),
            self.tabulate: (clusters,),
        }

    def prepare(self) -> None:
        self.store.clear()
        can_draw = self.has_cells & (self.features <= MAP_FEATURES)
        self.kind = self.table_kind
        if not self.kind:  # the core chooses
            self.kind = CELLS if can_draw else PROTOTYPES
        if not (self.kind == CELLS and can_draw) and not (self.kind == PROTOTYPES and self.has_prototypes):
            self.failure = Status.BAD_SETTING

    def take_point(self) -> None:
        self.store.take_point()

    def learn(self, phase: int) -> None:
        if phase == 0:
            self.zoom.run()
        elif phase == 1:
            self.merge.run()
        else:
            self.tabulate()

    def tabulate(self) -> None:
        if self.store.clusters > self.capacity.clusters:
            self.failure = Status.TABLE_FULL
            return
        self.clusters = self.store.clusters
        for cluster in range(self.clusters):
            self.sizes[cluster] = self.store.size_of(cluster)
        if not self.automatic and self.clusters < self.wanted_clusters:
            self.outcome = Status.FEWER_CLUSTERS
        if self.has_cells and self.kind == CELLS:
            self.drawer.run()
        if self.has_prototypes and self.kind == PROTOTYPES:
            self.finder.run()
