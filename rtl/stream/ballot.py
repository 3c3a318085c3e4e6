"""Has the job core label a track's witnesses, and finds the cluster that most of them get."""

from typing import Any

from amaranth import Array, Cat, Module, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.stream.identities import WITNESSES
from ..axi import WORD_BITS
from ..block import Block, Job, Notice, after, assign, finish, job, notice, register
from ..ram import RAM
from .shapes import Shapes


class Ballot(Block):
    """The model is `Tracks._claims`: a label of −1 is no vote, and of clusters with equal votes the first met wins."""

    job: Job  # the first `count` witnesses, one or more
    place: Signal  # selects a witness
    witness: data.View  # its words
    frame: stream.Interface  # to the job core: each witness's `words`, and whether it is the `last`
    label: Notice  # from the job core: each one's `word`, and whether it is the `last`
    candidate: Signal  # each witness's cluster in turn
    taken: Signal  # `look_up_clocks` later: it was won in an earlier round, so its votes do not count
    own: Signal  # with that: by this very track, which then claims no other
    cluster: Signal  # from `job.done` on: the winner
    votes: Signal  # its votes; 0 if there is none

    def __init__(self, shapes: Shapes, look_up_clocks: int) -> None:
        self._look_up_clocks = look_up_clocks
        super().__init__(
            {
                "job": In(job(count=range(WITNESSES + 1))),
                "place": Out(range(WITNESSES)),
                "witness": In(shapes.words),
                "frame": Out(shapes.witnesses),
                "label": In(notice(word=WORD_BITS, last=1)),
                **dict.fromkeys(("candidate", "cluster"), Out(shapes.table.label_bits)),
                **dict.fromkeys(("taken", "own"), In(1)),
                "votes": Out(range(WITNESSES + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        vote = data.StructLayout({"cluster": len(self.cluster), "cast": 1})
        votes = Array(register(vote, f"vote{place}") for place in range(WITNESSES))
        arrived, all_in = register(range(WITNESSES), "arrived"), Signal(name="all_in")
        with m.If(self.label.valid):
            m.d.sync += votes[arrived].eq(Cat(self.label.word[: len(self.cluster)], ~self.label.word[-1]))
            m.d.sync += [arrived.eq(arrived + 1), all_in.eq(self.label.last)]

        # Each witness's cluster is the candidate in turn. These stages follow `place`.
        candidate, backers = register(vote, "candidate"), register(WITNESSES, "backers")
        support, has_won = register(range(WITNESSES + 1), "support"), register(1, "has_won")
        stages = [
            candidate.eq(votes[self.place]),
            backers.eq(Cat(each.cast & candidate.cast & (each.cluster == candidate.cluster) for each in votes)),
            support.eq(sum(backers)),
        ]
        m.d.sync += stages
        m.d.comb += self.candidate.eq(candidate.cluster)

        is_last = register(1, "is_last")
        m.d.sync += is_last.eq(self.place + 1 == self.job.count)
        m.d.comb += assign(self.frame.payload, words=self.witness, last=is_last)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [self.place.eq(0), arrived.eq(0), all_in.eq(0), self.votes.eq(0), has_won.eq(0)]
                m.d.sync += [each.cast.eq(0) for each in votes]
                m.next = "Send"
            with after(m, "Send", RAM.READ_LATENCY):
                m.d.comb += self.frame.valid.eq(1)
                with m.If(self.frame.ready & is_last):
                    m.d.sync += self.place.eq(0)
                    m.next = "Wait"
                with m.Elif(self.frame.ready):
                    m.d.sync += self.place.eq(self.place + 1)
                    m.next = "Send"
            with m.State("Wait"), m.If(all_in):
                m.next = "Count"
            with after(m, "Count", max(len(stages), 1 + self._look_up_clocks)):
                with m.If(candidate.cast & self.taken & self.own):
                    m.d.sync += [self.votes.eq(0), has_won.eq(1)]
                with m.Elif(candidate.cast & ~self.taken & ~has_won & (support > self.votes)):
                    m.d.sync += [self.votes.eq(support), self.cluster.eq(candidate.cluster)]
                m.d.sync += self.place.eq(self.place + 1)
                m.next = "Count"
                with m.If(self.place.all()):
                    m.next = "Done"
            finish(m, self.job)
        return m
