"""What the capacities of all cores share."""

from dataclasses import dataclass
from typing import ClassVar

from . import front_end
from .errors import InputError, one_of, whole_number
from .gaps import MAX_GAPS
from .parameters import FLAG
from .quantiser import Quantiser
from .settings import LearnerSettings

ARCHITECTURES = ("pipelined", "serial")
MAX_USER_BITS = 64
BUNDLE_FEATURES = 2
MAX_POINT_LANES = 8
MAX_KMEANS_LANES = 64
USUAL_KMEANS_LANES = 4
MAX_TRACKS = 4096
MAX_SILENT_TRACKS = 64
MAX_FRAME_PACKETS = 2**16 - 1


def next_power_of_two(value: int) -> int:
    return 1 << (value - 1).bit_length()


@dataclass(frozen=True, kw_only=True)
class Capacity:
    """The choices that every core has, beside its sizes.

    Parameters
    ----------
    architecture
        "pipelined" is fast. "serial" gives the same labels from one ALU and one RAM, for small FPGAs.
    front_end
        Whether the core can scale raw 16-bit samples itself.
    gaps
        How many gaps the front end can skip in each feature's range, up to 4.
    user_bits
        The width of TUSER, which passes from each point to its label. 0 leaves the ports out.
    point_lanes
        Points per clock in jobs of two features: 1, 2, 4 or 8. A beat holds as many such points, or labels.
        Above 1, it needs the pipelined architecture, with no front end and no TUSER.
    records
        Whether the core has a second output stream, for each cluster's count, centre and bounds after a fit.
        It needs the pipelined architecture.
    guard
        Whether the core can give −1 to points that are far from every cluster, as `max_distance` asks. Likewise.
    tracks, silent_tracks
        Those of a stream's core, which a `Tracker` fills in. A core for jobs has 0 of both.
    """

    target_words: ClassVar[int] = 0  # after each point of a fit frame

    architecture: str = "pipelined"
    front_end: bool = False
    gaps: int = MAX_GAPS
    user_bits: int = 0
    point_lanes: int = 1
    records: bool = False
    guard: bool = False
    tracks: int = 0
    silent_tracks: int = 0

    kmeans_lanes = 0  # no field here: only the cores that can refine have it as one

    @property
    def serial(self) -> bool:
        return self.architecture == "serial"

    def admit_scaling(self, quantiser: Quantiser) -> None:
        """Refuse, by name, a scaling that the front end would have to apply and cannot."""
        if isinstance(quantiser, front_end.FrontEnd):
            self._require_room(("a column has {} gaps", quantiser.most_gaps, "gaps"))
            self._require_guard(quantiser.marks_saturation)

    def _settle_options(self, features: int) -> None:
        one_of("the core's architecture", self.architecture, ARCHITECTURES)
        self._settle("gaps", 0, MAX_GAPS)
        self._settle("user_bits", 0, MAX_USER_BITS)
        self._settle_flag("front_end")
        self._settle_flag("records")
        if self.records:
            self._require_pipelined("records")
        self._settle_flag("guard")
        self._require_guard(self.guard)
        self._settle("tracks", 0, MAX_TRACKS, power_of_two=self.tracks != 0)
        self._settle("silent_tracks", 0, MAX_SILENT_TRACKS)
        if self.front_end and features > front_end.MAX_FEATURES:
            raise InputError(f"a front end serves at most {front_end.MAX_FEATURES} features, not {features}")

    def _settle_kmeans(self) -> None:
        self._settle("kmeans_lanes", 0, MAX_KMEANS_LANES)
        self._require_kmeans(self.kmeans_lanes > 0)

    def _settle_bus(self, features: int, usual_words: int) -> None:
        self._settle("point_lanes", 1, MAX_POINT_LANES, power_of_two=True)
        bundle = BUNDLE_FEATURES * self.point_lanes
        self._settle("bus_words", 1, 64, bundle if self.point_lanes > 1 else usual_words, power_of_two=True)
        needs = {
            f"bus_words = {bundle}": vars(self)["bus_words"] == bundle,
            f"{BUNDLE_FEATURES} features or more": features >= BUNDLE_FEATURES,
            "the pipelined architecture, with no front_end and no user_bits": not (
                self.serial or self.front_end or self.user_bits
            ),
        }
        for need, met in needs.items():
            if self.point_lanes > 1 and not met:
                raise InputError(f"point_lanes = {self.point_lanes} needs {need}")

    def _settle(self, name: str, low: int, high: int, chosen: int | None = None, power_of_two: bool = False) -> None:
        """Check a size. If it is 0 and there is a `chosen` one, take that."""
        value = getattr(self, name)
        value = whole_number(f"the core's {name}", chosen if chosen is not None and value == 0 else value, low, high)
        if power_of_two and value.bit_count() != 1:
            raise InputError(f"the core's {name} must be a power of two, not {value}")
        object.__setattr__(self, name, value)

    def _settle_flag(self, name: str) -> None:
        object.__setattr__(self, name, FLAG.check(f"the core's {name}", getattr(self, name)))

    def _require_words(self, settings: LearnerSettings, *names: str) -> None:
        self._require_no_tracks()
        for name in names:
            if getattr(settings, name) != getattr(self, name):
                raise InputError(f"{name} is {getattr(settings, name)}, but the core's is {getattr(self, name)}")
        if settings.samples and not self.front_end:
            raise InputError(f"samples={settings.samples!r} needs a core with a front_end")
        self._require_guard(settings.guarded)

    def _require_no_tracks(self) -> None:
        for name in ("tracks", "silent_tracks"):
            if getattr(self, name):
                raise InputError(f"{name} belongs under [stream]: it is a size of a Tracker's core alone")

    def _require_guard(self, wanted: bool) -> None:
        if wanted:
            self._require_pipelined("max_distance")
            if not self.guard:
                raise InputError("max_distance needs a core with guard = true")

    def _require_kmeans(self, wanted: bool) -> None:
        if wanted:
            self._require_pipelined("refine='kmeans'")
            if self.tracks:
                raise InputError("refine='kmeans' needs a core for jobs: a stream's core has no such loop")
            if not self.kmeans_lanes:
                raise InputError("refine='kmeans' needs a core with kmeans_lanes of 1 or more")

    def _require_pipelined(self, mode: str) -> None:
        if self.serial:
            raise InputError(f"{mode} needs the pipelined architecture, but the core is serial")

    def _require_room(self, *demands: tuple[str, int, str]) -> None:
        """Each demand is (how to say it, the amount, the size that must hold it)."""
        for asked, amount, size in demands:
            if amount > getattr(self, size):
                raise InputError(f"{asked.format(amount)}, but the core has {size} = {getattr(self, size)}")
