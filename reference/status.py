"""How a job ended: the value of a core's STATUS register, and of a model's `status_`."""

from enum import IntEnum


class Status(IntEnum):
    OK = 0
    FEWER_CLUSTERS = 1
    NOT_FITTED = 2
    BAD_SETTING = 3
    FRAME_SHORT = 4
    FRAME_LONG = 5
    FRAME_TORN = 6
    RULES_FULL = 7
    STALLED = 8
    COUNTER_FULL = 9
    BASINS_FULL = 10
    TABLE_FULL = 11
    CELLS_FULL = 12

    @property
    def fitted(self) -> bool:
        """Whether a fit that ended this way can label points."""
        return self in (Status.OK, Status.FEWER_CLUSTERS, Status.STALLED, Status.COUNTER_FULL)

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Status.OK: "done",
    Status.FEWER_CLUSTERS: "the data divides into fewer clusters than were asked for",
    Status.NOT_FITTED: "no fit has run since the last reset or change of a setting",
    Status.BAD_SETTING: "a setting was written with a value out of its range",
    Status.FRAME_SHORT: "TLAST came before the announced number of points",
    Status.FRAME_LONG: "TLAST came after the announced number of points",
    Status.FRAME_TORN: "a frame ended inside a point, or had a gap in TKEEP",
    Status.RULES_FULL: "the cuts do not fit the rule memory; raise the core's rule_rows",
    Status.STALLED: "the heat stopped before it had done its work; raise temperature_bits or max_steps",
    Status.COUNTER_FULL: "a cell holds more points than its counter can count",
    Status.BASINS_FULL: "the lattice has more basins than the core's table holds; raise the core's basins",
    Status.TABLE_FULL: "there are more clusters than the core's table holds; raise the core's clusters",
    Status.CELLS_FULL: "the cells do not fit the core's table; raise cell_size, or the core's cells and blocks",
}
