"""Scores each merge, and tells whether chance could explain it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ....reference.sca import splits
from ....reference.sca.basins import COLD_KEY, SOURCE_KEY
from ...arithmetic import multiply, times
from ...block import Block, Job, finish, select
from ...pipeline import Pipeline
from ..shapes import POINTS_BITS, ROOT_BITS, Shapes

_TESTS = 3  # of a merge: whether it is clear, whether it is strong, and its score


class Judge(Block):
    """The model is `reference.sca.splits.judge`.

    Each test asks for a merge's persistence below a *level*: its key, less an allowance. They follow each other
    through one pair of multipliers.
    """

    job: Job  # one merge: its `key`, and the sums `own` and `theirs` of its sides
    restart: Signal  # a fit's first merge is still to come
    next_ring: Signal  # a pulse between jobs: the enlargement has begun another ring
    pile: Signal  # the most points that could be a pile on the rim
    full_count: Signal  # the fit's
    is_line: Signal  # only one axis has more than one cell
    root_points: Signal  # about √points
    score: Signal  # from the end of the job on
    clear: Signal  # likewise
    shallow: Signal  # likewise
    strong: Signal  # likewise

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(shapes.judge),
                "restart": In(1),
                "next_ring": In(1),
                "pile": In(POINTS_BITS),
                "full_count": In(shapes.full_count),
                "is_line": In(1),
                "root_points": In(ROOT_BITS),
                "score": Out(shapes.score_bits),
                "clear": Out(1),
                "shallow": Out(1),
                "strong": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        merge, start = self.job, Signal()
        plan = Pipeline(m, "levels", start)
        self._weigh_sides(m, plan)
        self._find_levels(plan)
        test = Signal(_TESTS)  # one-hot
        m.d.sync += test.eq(Cat(plan.valid, test))

        p = Pipeline(m, "persistence", test.any(), test=test)
        p.step(level=select(list(test), [plan.clear_level, plan.strong_level, merge.key]))
        p.step_beside_block(points=[merge.own.points, merge.theirs.points], level=p.level)
        multiply(p, own=(p.points[0], p.level), theirs=(p.points[1], p.level))
        p.step(own=p.own - merge.own.moment, theirs=p.theirs - merge.theirs.moment)
        p.step(lower=p.own < p.theirs)
        strong_least = self.root_points.shift_left(splits.STRONG_ROOTS_SHIFT)
        unbridged_least = Mux(plan.sizeable, *reversed(splits.UNBRIDGED_SCORES))
        least = select(list(p.test), [plan.clear_least, strong_least, unbridged_least])
        p.step(weaker=Mux(p.lower, p.own, p.theirs), least=least)
        p.step(passed=p.weaker > p.least, nothing_left=p.weaker[-1] | (p.weaker == 0))
        with m.If(p.valid & p.test[0]):
            m.d.sync += self.clear.eq((p.passed | (plan.remote & plan.sizeable)) & ~plan.noise)
        with m.If(p.valid & p.test[1]):
            m.d.sync += self.strong.eq(p.passed & plan.sizeable & ~plan.noise)
            m.d.sync += self.shallow.eq(p.nothing_left | plan.noise)
        with m.If(p.valid & p.test[2] & plan.unbridged & p.passed & ~plan.noise):
            m.d.sync += self.clear.eq(1)
        m.d.sync += self.score.eq(p.weaker)

        with m.FSM():
            with m.State("Idle"), m.If(merge.go):
                m.d.comb += start.eq(1)
                m.next = "Test"
            with m.State("Test"), m.If(p.valid & p.test[-1]):
                m.next = "Done"
            finish(m, merge)
        return m

    def _weigh_sides(self, m: Module, p: Pipeline) -> None:
        """Continue `p` to whether the smaller side is `sizeable`, and whether it is `noise`. This counts the strays."""
        most_merges = self._shapes.capacity.basins
        most_explained = splits.FRINGE_STRAYS + splits.FRINGE_STRAYS_PER_CLUSTER * most_merges
        unexplained = Signal(range(-most_explained, most_merges))  # strays, less those of the clusters' fringes
        any_stray, stray = Signal(), Signal()
        quiet = Signal(splits.REMOTE_RINGS)  # a bit for each ring that has begun since the latest stray
        with m.If(self.restart):
            m.d.sync += [unexplained.eq(-splits.FRINGE_STRAYS), any_stray.eq(0), quiet.eq(0)]
        with m.Elif(self.next_ring):
            m.d.sync += quiet.eq(Cat(1, quiet))
        with m.Elif(self.job.done):
            m.d.sync += unexplained.eq(unexplained + stray - Mux(self.clear, splits.FRINGE_STRAYS_PER_CLUSTER, 0))
            with m.If(stray):
                m.d.sync += [any_stray.eq(1), quiet.eq(0)]

        sides = [side.points for side in (self.job.own, self.job.theirs)]
        p.step(
            hot_step=_less(self.job.key, SOURCE_KEY),
            remote=quiet[-1],
            enough=Cat(points >= splits.SIZEABLE_POINTS for points in sides),
            outnumbered=Cat(points <= unexplained for points in sides),
            piled=Cat(points <= self.pile for points in sides),
            lone=Cat(points == 1 for points in sides),
            empty=Cat(points == 0 for points in sides),
        )
        m.d.sync += stray.eq(p.lone.any() & ~p.empty.any() & (p.hot_step >= splits.STRAY_STEPS))
        clump = p.outnumbered.any() | (any_stray & ~p.enough.all())
        p.step(sizeable=p.enough.all(), noise=p.piled.any() | (clump & ~p.remote))

    def _find_levels(self, p: Pipeline) -> None:
        """Continue `p` to what the tests need. Its last stage holds that until the next merge."""
        key, by_full_count = self.job.key, splits.CLEAR_EIGHTHS.values()
        p.step(shares=[times(p.hot_step, eighths)[3:] for eighths in (*by_full_count, splits.LINE_EIGHTHS)])
        p.step(share=Mux(self.is_line, p.shares[-1], select(list(self.full_count), p.shares[:-1])))
        p.step(
            clear=p.share + (splits.CLEAR_KEYS << self.is_line),
            strong=p.hot_step[splits.STRONG_SHIFT :] + (splits.STRONG_KEYS << self.is_line),
            clear_least=times(p.hot_step + splits.CLEAR_STEPS, splits.CLEAR_POINTS),
        )
        p.step(clear_level=_less(key, p.clear), strong_level=_less(key, p.strong), unbridged=key == COLD_KEY)


def _less(value: Value, amount: Value | int) -> Value:
    """Or 0, at which no test passes."""
    difference = value - amount
    return Mux(difference[-1], 0, difference[: len(value)])
