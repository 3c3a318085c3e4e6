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
    cluster: Signal  # from `job.done` on: the winner
    decided: Signal  # whether there is one

    def __init__(self, shapes: Shapes) -> None:
        super().__init__(
            {
                "job": In(job(count=range(WITNESSES + 1))),
                "place": Out(range(WITNESSES)),
                "witness": In(shapes.words),
                "frame": Out(stream.Signature(data.StructLayout({"words": shapes.words, "last": 1}))),
                "label": In(notice(word=WORD_BITS, last=1)),
                "cluster": Out(shapes.table.label_bits),
                "decided": Out(1),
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
        support, most = register(range(WITNESSES + 1), "support"), register(range(WITNESSES + 1), "most")
        stages = [
            candidate.eq(votes[self.place]),
            backers.eq(Cat(each.cast & candidate.cast & (each.cluster == candidate.cluster) for each in votes)),
            support.eq(sum(backers)),
        ]
        m.d.sync += stages

        is_last = register(1, "is_last")
        m.d.sync += is_last.eq(self.place + 1 == self.job.count)
        m.d.comb += assign(self.frame.payload, words=self.witness, last=is_last)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [self.place.eq(0), arrived.eq(0), all_in.eq(0), most.eq(0), self.decided.eq(0)]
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
            with after(m, "Count", len(stages)):
                with m.If(support > most):
                    m.d.sync += [most.eq(support), self.cluster.eq(candidate.cluster), self.decided.eq(1)]
                m.d.sync += self.place.eq(self.place + 1)
                m.next = "Count"
                with m.If(self.place.all()):
                    m.next = "Done"
            finish(m, self.job)
        return m
