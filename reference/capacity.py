"""What the capacities of both cores share."""

from .errors import InputError, whole_number


def next_power_of_two(value: int) -> int:
    return 1 << (value - 1).bit_length()


class Capacity:
    """The base of a frozen dataclass of sizes."""

    def _settle(self, name: str, low: int, high: int, chosen: int | None = None, power_of_two: bool = False) -> None:
        """Check a size. If it is 0 and there is a `chosen` one, take that."""
        value = getattr(self, name)
        value = whole_number(f"the core's {name}", chosen if chosen is not None and value == 0 else value, low, high)
        if power_of_two and value.bit_count() != 1:
            raise InputError(f"the core's {name} must be a power of two, not {value}")
        object.__setattr__(self, name, value)

    def _require_equal(self, settings: object, *names: str) -> None:
        for name in names:
            if getattr(settings, name) != getattr(self, name):
                raise InputError(f"{name} is {getattr(settings, name)}, but the core's is {getattr(self, name)}")

    def _require_room(self, *demands: tuple[str, int, str]) -> None:
        """Each demand is (how to say it, the amount, the size that must hold it)."""
        for asked, amount, size in demands:
            if amount > getattr(self, size):
                raise InputError(f"{asked.format(amount)}, but the core has {size} = {getattr(self, size)}")
