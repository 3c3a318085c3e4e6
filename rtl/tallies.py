"""A *tally* is all that is kept of a cluster's items. Two combine into one, and all zeros is that of no items."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data

from .arithmetic import multiply
from .block import assign
from .pipeline import Pipeline


def tally_layout(axes: int, bits: int, count_bits: int, spans: bool, wraps: bool) -> data.StructLayout:
    """Lows are inverted, so that both extremes are maxima. With `spans`, sums are of doubled middles.

    The items of a period's first half move up by a period in a cluster that crosses the wrap. Its low is then
    that of the second half, its high is that of the first, and its sum grows by the first half's weight.
    """
    fields = {"sum": count_bits + bits + spans, "not_low": bits, "high": bits}
    halves = {"first_weight": count_bits, "second_not_low": bits, "first_high": bits}
    axis = data.StructLayout(fields | halves if wraps else fields)
    return data.StructLayout({"count": count_bits, "axes": data.ArrayLayout(axis, axes)})


def is_in_first_half(low: Value, period: Value) -> Value:
    return low.shift_left(1) < period


def tally_of_one(
    m: Module,
    layout: data.StructLayout,
    weight: ValueLike,
    *,
    sums: Sequence[Value],
    lows: Sequence[Value],
    highs: Sequence[Value],
    in_first_half: Sequence[Value],
) -> Any:
    """The tally of one item. Each keyword has a value for each axis."""
    tally = Signal(layout, name="item_tally")
    m.d.comb += tally.count.eq(weight)
    for n, axis in enumerate(tally.axes):
        m.d.comb += assign(axis, sum=sums[n], not_low=~lows[n], high=highs[n])
        if "first_weight" in axis.shape().members:
            with m.If(in_first_half[n]):
                m.d.comb += assign(axis, first_weight=weight, first_high=highs[n])
            with m.Else():
                m.d.comb += axis.second_not_low.eq(~lows[n])
    return tally


def combined(m: Module, one: Any, other: Any) -> Any:
    both = Signal(one.shape(), name="combined")
    m.d.comb += both.count.eq(one.count + other.count)
    for axis, left, right in zip(both.axes, one.axes, other.axes, strict=True):
        for name in axis.shape().members:
            a, b = left[name], right[name]
            m.d.comb += axis[name].eq(a + b if name in ("sum", "first_weight") else Mux(a > b, a, b))
    return both


def take_narrower_view(p: Pipeline, spans: bool) -> None:
    """Add stages that replace `sum`, `low` and `high` if the cluster is narrower across the wrap.

    `p` has those three, the tally's `count`, and one `axis` of it with its `period`.
    """
    p.step(
        in_both_halves=(p.axis.first_weight != 0) & (p.axis.first_weight != p.count),
        width=p.high - p.low,
        gap=~p.axis.second_not_low - p.axis.first_high,  # between the halves; the rest of the period is the cluster
    )
    p.step(width_across=p.period - p.gap)
    multiply(p, moved=(p.axis.first_weight, p.period))
    p.step(crosses=p.in_both_halves & (p.width_across < p.width))
    p.step(
        sum=p.sum + Mux(p.crosses, p.moved.shift_left(int(spans)), 0),
        low=Mux(p.crosses, ~p.axis.second_not_low, p.low),
        high=Mux(p.crosses, p.axis.first_high, p.high),
    )


def within_period(centre: Value, period: Value) -> Value:
    """The mean of a cluster across the wrap can lie in the second turn."""
    return Mux(centre >= period, centre - period, centre)
