"""The sizes that are fixed when an ALM core is generated."""

from dataclasses import dataclass

from ..capacity import Capacity, next_power_of_two
from ..errors import InputError
from ..labeller_capacity import LabellerCapacity
from ..quantiser import MAX_INPUT_BITS, MIN_INPUT_BITS
from ..tables.paths import MAX_BINS, MAX_CORE_INPUTS, MAX_PARTITIONS
from .settings import CUTS, Settings

MAX_POINTS = 2**16
MAX_REACH = MAX_BINS // 2

_OF_OTHER_CORES = ("front_end", "records", "guard")
_LEAST_USUAL_REACH = 7


@dataclass(frozen=True)
class ALMCapacity(Capacity):
    """The most that one core can do. Registers choose anything smaller at run time.

    Parameters
    ----------
    features
        The most inputs, up to 4. A core for one or two gives an output in every clock, for three in 2, for four in 4.
    points
        The samples that it stores, and learns from.
    input_bits
        The length of a word. A model must use the same. Targets and outputs have as many bits, but at most 15.
    resolution, partitions, ink_reach
        The most bins and partitions of an input, and the largest radius of a drop, in bins.
    bus_words
        16-bit words per beat of the input stream, a power of two. 0 chooses enough for a point and its target.
    user_bits
        See `Capacity`, whose other choices are for clusterers.

    >>> ALMCapacity(features=3).table.kind
    'paths'
    """

    target_words = 1

    features: int = 2
    points: int = 4096
    input_bits: int = 16
    resolution: int = 64
    partitions: int = 8
    ink_reach: int = _LEAST_USUAL_REACH
    bus_words: int = 0

    def __post_init__(self) -> None:
        self._settle("features", 1, MAX_CORE_INPUTS)
        self._settle_options(self.features)
        self._settle("points", 2, MAX_POINTS)
        self._settle("input_bits", MIN_INPUT_BITS, MAX_INPUT_BITS)
        self._settle("resolution", 2, MAX_BINS)
        self._settle("partitions", 1, MAX_PARTITIONS)
        self._settle("ink_reach", 1, MAX_REACH)
        self._settle_bus(self.features, next_power_of_two(self.features + self.target_words))
        self._require_pipelined("alm")
        self._require_no_tracks()
        for name in _OF_OTHER_CORES:
            if getattr(self, name):
                raise InputError(f"an alm core has no {name}")
        self.table  # noqa: B018 (it refuses point lanes, and a table that is too large)

    @property
    def table(self) -> LabellerCapacity:
        """The evaluator that this core holds."""
        names = ("features", "input_bits", "resolution", "partitions", "point_lanes")
        return LabellerCapacity(kind="paths", banks=1, **{name: getattr(self, name) for name in names})

    @classmethod
    def to_hold(cls, settings: Settings, features: int, frame_points: int) -> ALMCapacity:
        """The default core for so many inputs, grown until it runs `settings`."""
        _refuse_what_no_core_runs(settings, features)
        return cls(
            features=features,
            points=min(max(cls.points, next_power_of_two(settings.stored_points(frame_points))), MAX_POINTS),
            input_bits=settings.input_bits,
            resolution=next_power_of_two(settings.bins),
            partitions=next_power_of_two(max(settings.partitions_for(features))),
            ink_reach=max(cls.ink_reach, settings.reach_for(features)),
        )

    def admit(self, settings: Settings, features: int, frame_points: int) -> None:
        """Refuse, by name, a job that this core cannot run."""
        _refuse_what_no_core_runs(settings, features)
        self._require_words(settings, "input_bits")
        self._require_room(
            ("the data has {} features", features, "features"),
            ("max_points stores {} points", settings.stored_points(frame_points), "points"),
            ("resolution is {}", settings.bins, "resolution"),
            ("partitions is {}", max(settings.partitions_for(features)), "partitions"),
            ("ink_radius is {} bins", settings.reach_for(features), "ink_reach"),
        )


def _refuse_what_no_core_runs(settings: Settings, features: int) -> None:
    if not settings.fixed:
        raise InputError("arithmetic='float' is for the model only: a core runs arithmetic='fixed'")
    if settings.partitions == CUTS:
        raise InputError(f"partitions={CUTS!r} is for the model only: a core's partitions are evenly spaced")
    if settings.samples:
        raise InputError("an alm core has no front end for samples: fit on the host, and generate from the saved fit")
    if features > MAX_CORE_INPUTS:
        raise InputError(f"the data has {features} features, but an alm core takes at most {MAX_CORE_INPUTS}")
