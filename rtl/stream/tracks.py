"""Gives each cluster of a new fit a track, and ages the tracks that got none. The model is `Tracks`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.stream.identities import DWARFING_SHIFT, ESTABLISHED_AGE, HEARD_BITS, IDENTITY_BITS, OLDEST, WITNESSES
from ...reference.stream.settings import MAX_DOUBTS, MAX_PATIENCE
from ..arithmetic import multiply
from ..block import Block, Job, Notice, after, assign, call, finish, job, register
from ..pipeline import Pipeline
from ..ram import RAM, MemoryPort, writes
from ..reporter import ROSTER_ENTRY
from .ballot import Ballot
from .boxes import Boxes
from .shapes import NAME, Shapes
from .witnesses import Witnesses

# `placed` and `new` last only from a cluster's placing until the track's ageing.
_TRACK = data.StructLayout(
    {
        "alive": 1,
        "identity": IDENTITY_BITS,
        "witnesses": range(WITNESSES + 1),
        "heard": HEARD_BITS,
        "silent": range(MAX_PATIENCE + 1),
        "age": range(OLDEST + 1),
        "placed": 1,
        "new": 1,
    }
)
_CLAIM = data.StructLayout(
    {
        "made": 1,
        "in_second_round": 1,
        "established": 1,
        "identity": IDENTITY_BITS,
        "age": range(OLDEST + 1),
        "strength": range(WITNESSES << HEARD_BITS),
    }
)
_LOOK_UP_CLOCKS = 1 + RAM.READ_LATENCY + 1  # from a candidate to `cluster`, to its claim, and to what that tells


class Tracks(Block):
    """After a frame, it makes three passes.

    | pass | over | does |
    | --- | --- | --- |
    | claim | the tracks, twice | takes each one's witnesses to a ballot, and claims the cluster that wins |
    | place | the clusters | gives each its claimant or a new track, and that track the cluster's box |
    | age | the tracks | counts the silence of those that were not placed, and writes the roster |

    If the frame gave no fit, there is only the first, with no ballot. If the fit is doubted, the first is the last.
    """

    wipe: Job  # forget every track
    follow: Job  # a frame has been learnt from. If it gave a `usable` fit of so many `clusters`, that goes in `bank`
    patience: Signal
    doubts: Signal
    doubted: Signal  # from `follow.done` on: the fit merges two tracks, and must be dropped
    untracked: Signal  # the clusters since `wipe` that found no free track
    point: Notice  # as in `Witnesses`
    frame: stream.Interface  # as in `Ballot`
    label: Notice  # likewise
    record: stream.Interface  # as in `Boxes`
    periods: data.View  # likewise
    names: MemoryPort  # to the identifier, as are the next two
    box: Notice
    forget_boxes: Signal
    roster: MemoryPort  # writes what the reporter tells of each track, at Cat(slot, bank)

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        self._witnesses, self._ballot, self._boxes = Witnesses(shapes), Ballot(shapes, _LOOK_UP_CLOCKS), Boxes(shapes)
        super().__init__(
            {
                "wipe": In(job()),
                "follow": In(job(usable=1, clusters=range(shapes.table.clusters + 1), bank=1)),
                "patience": In(range(MAX_PATIENCE + 1)),
                "doubts": In(range(MAX_DOUBTS + 1)),
                "doubted": Out(1),
                "untracked": Out(32),
                "point": self._witnesses.signature.members["point"],
                **{name: self._ballot.signature.members[name] for name in ("frame", "label")},
                **{name: self._boxes.signature.members[name] for name in ("record", "periods")},
                "names": Out(shapes.names),
                "box": Out(shapes.box),
                "forget_boxes": Out(1),
                "roster": Out(writes(2 * capacity.tracks, ROSTER_ENTRY)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        self._m = m = Module()
        shapes, witnesses, ballot, boxes = self._shapes, self._witnesses, self._ballot, self._boxes
        self._slot, self._cluster = register(shapes.slot_bits, "slot"), register(len(self.follow.clusters), "cluster")
        self._tracks = RAM(m, "tracks", _TRACK, shapes.capacity.tracks)
        self._claims = RAM(m, "claims", _CLAIM, max(2, shapes.table.clusters))
        self._track, self._claim = self._tracks.watch(self._slot), self._claims.watch(self._cluster)
        self._alive = register(range(shapes.capacity.tracks + 1), "alive")
        self._next_identity = register(IDENTITY_BITS, "next_identity")
        self._boxed = register(range(shapes.capacity.silent_tracks + 1), "boxed")
        self._second_round = register(1, "second_round")
        self._doubted_fits = register(len(self.doubts), "doubted_fits")  # in a row
        self._past_clusters = register(1, "past_clusters")  # a clock behind `cluster`
        m.d.sync += self._past_clusters.eq(~self.follow.usable | (self._cluster == self.follow.clusters))
        self._contest = self._judge_claims()
        m.submodules.witnesses, m.submodules.ballot, m.submodules.boxes = witnesses, ballot, boxes
        wiring.connect(m, wiring.flipped(self.point), witnesses.point)
        wiring.connect(m, wiring.flipped(self.frame), ballot.frame)
        wiring.connect(m, wiring.flipped(self.label), ballot.label)
        wiring.connect(m, wiring.flipped(self.record), boxes.record)
        m.d.comb += boxes.periods.eq(self.periods)
        m.d.sync += assign(
            self.box, valid=boxes.box.valid, axis=boxes.box.axis, span=boxes.box.span, number=self._boxed
        )
        m.d.sync += assign(self.box.name, identity=self._track.identity, tracked=1)
        m.d.comb += [witnesses.take.slot.eq(self._slot), witnesses.place.eq(ballot.place)]
        m.d.comb += [ballot.witness.eq(witnesses.words), boxes.slot.eq(self._slot)]
        m.d.sync += [self.names.en.eq(0), self.roster.en.eq(0), self.forget_boxes.eq(0)]

        with m.FSM():
            with m.State("Idle"):
                m.d.sync += [self._slot.eq(0), self._cluster.eq(0), self._second_round.eq(0)]
                with m.If(self.wipe.go):
                    m.d.sync += [self._alive.eq(0), self._next_identity.eq(0), self.untracked.eq(0)]
                    m.d.sync += self._doubted_fits.eq(0)
                    m.next = "Wipe"
                with m.If(self.follow.go):
                    m.d.sync += self.doubted.eq(0)
                    m.next = "Unclaim"
            with call(m, "Wipe", witnesses.take):
                self._tracks.write(self._slot, 0)
                self._next_slot("Wipe", "Wiped")
            with m.State("Wiped"):
                m.d.comb += self.wipe.done.eq(1)
                m.next = "Idle"
            self._claim_pass(following="Place")
            self._place_pass(following="Age")
            self._age_pass(following="Done")
            finish(m, self.follow)
        return m

    @contextmanager
    def _reading(self, state: str) -> Iterator[None]:
        """States in whose body the track of `slot` and the claim on `cluster` have been read, after any write."""
        with after(self._m, state, RAM.WRITE_LATENCY - 1 + RAM.READ_LATENCY):
            yield

    def _next_slot(self, again: str, at_the_end: str) -> None:
        m = self._m
        m.d.sync += self._slot.eq(self._slot + 1)
        m.next = again
        with m.If(self._slot.all()):
            m.next = at_the_end

    def _rewrite(self, **fields: Value | int) -> None:
        """Change these fields of the track of `slot`."""
        self._tracks.write_fields(self._slot, **{name: self._track[name] for name, _ in _TRACK} | fields)

    def _claim_pass(self, following: str) -> None:
        m, track, claim, ballot, heard = self._m, self._track, self._claim, self._ballot, self._witnesses.heard
        count, established = register(range(WITNESSES + 1), "count"), register(1, "established")
        m.d.sync += established.eq((track.silent == 0) & (track.age >= ESTABLISHED_AGE))

        # `outvoted` counts the established tracks that have claimed, and now hold no cluster.
        outvoted, loses, recovers = (
            register(len(self._alive), "outvoted"),
            register(1, "loses"),
            register(1, "recovers"),
        )
        in_doubt = register(1, "in_doubt")
        m.d.sync += [loses.eq(0), recovers.eq(0), outvoted.eq(outvoted + loses - recovers)]
        m.d.sync += in_doubt.eq(outvoted.any() & (self._doubted_fits < self.doubts))

        with after(m, "Unclaim", 1):
            m.d.sync += outvoted.eq(0)
            m.next = "Claimant"
            with m.If(~self._past_clusters):
                self._claims.write(self._cluster, 0)
                m.d.sync += self._cluster.eq(self._cluster + 1)
                m.next = "Unclaim"
        with self._reading("Claimant"):
            m.d.sync += count.eq(track.witnesses)
            m.next = "Next claimant"
            with m.If(track.alive & ~self._second_round):
                m.next = "Hear"
            with m.Elif(track.alive & (track.witnesses != 0)):
                m.next = "Ballot"
        with call(m, "Hear", self._witnesses.take):
            with m.If(heard != 0):
                m.d.sync += count.eq(Mux(heard < WITNESSES, heard, WITNESSES))
            m.next = "Heard"
        with m.State("Heard"):
            self._rewrite(witnesses=count, heard=heard)
            m.next = "Next claimant"
            with m.If(self.follow.usable & (count != 0)):
                m.next = "Ballot"
        with m.State("Ballot"):
            m.d.comb += assign(ballot.job, go=1, count=count)
            m.d.sync += self._cluster.eq(Mux(ballot.job.done, ballot.cluster, ballot.candidate))
            with m.If(ballot.job.done):
                m.next = "Next claimant"
                with m.If(ballot.votes != 0):
                    m.next = "Rival"
        with self._reading("Rival"):
            m.next = "Claim"
        with after(m, "Claim", self._contest.latency):
            own = {"identity": track.identity, "age": track.age, "strength": self._contest.strength}
            wins, again = ~claim.made | self._contest.outranks, self._second_round
            self._claims.write_fields(
                self._cluster, wins, made=1, in_second_round=again, established=established, **own
            )
            m.d.sync += loses.eq(Mux(wins, claim.established, established & ~again))
            m.d.sync += recovers.eq(wins & established & again)
            m.next = "Next claimant"
        with m.State("Next claimant"):
            m.d.sync += self._cluster.eq(0)
            self._next_slot("Claimant", "End of a round")
        with m.State("End of a round"):
            m.d.sync += self._second_round.eq(1)
            m.next = "Claimant"
            with m.If(~self.follow.usable):
                m.next = "Done"
            with m.Elif(self._second_round):
                m.next = "Doubt"
        with m.State("Doubt"):  # the last claim was three clocks ago, and so has reached `in_doubt`
            m.d.sync += [self.doubted.eq(in_doubt), self._doubted_fits.eq(Mux(in_doubt, self._doubted_fits + 1, 0))]
            m.next = following
            with m.If(in_doubt):
                m.next = "Done"

    def _judge_claims(self) -> Pipeline:
        """Stages that follow the track, its votes and the claim that stands. The model is `Claim.outranks`."""
        m, track, claim, ballot = self._m, self._track, self._claim, self._ballot
        m.d.sync += ballot.taken.eq(self._second_round & claim.made & ~claim.in_second_round)
        m.d.sync += ballot.own.eq(claim.identity == track.identity)
        p = Pipeline(m, "contest", Const(1))
        p.ungate()
        multiply(p, strength=(track.heard, ballot.votes))
        p.step(
            stronger=p.strength > claim.strength,
            dwarfs=p.strength > claim.strength << DWARFING_SHIFT,
            dwarfed=claim.strength > p.strength << DWARFING_SHIFT,
            older=track.age > claim.age,
            as_old=track.age == claim.age,
        )
        p.step(outranks=Mux(p.as_old, p.stronger, Mux(p.older, ~p.dwarfed, p.dwarfs)))
        return p

    def _place_pass(self, following: str) -> None:
        m, track, claim, names = self._m, self._track, self._claim, self.names
        name = register(NAME, "name")
        with self._reading("Place"):
            m.d.sync += [*assign(name, identity=claim.identity, tracked=1), self._slot.eq(claim.identity)]
            with m.If(self._past_clusters):
                m.d.sync += [self._slot.eq(0), self._boxed.eq(0), self.forget_boxes.eq(1)]
                m.next = following
            with m.Elif(claim.made):
                m.next = "Keep"
            with m.Elif(self._alive[-1]):  # every slot
                m.d.sync += [name.tracked.eq(0), self.untracked.eq(self.untracked + 1)]
                m.next = "Store"
            with m.Else():
                m.next = "Fresh identity"
        with self._reading("Keep"):
            self._rewrite(silent=0, placed=1)
            m.next = "Store"
        with m.State("Fresh identity"):
            m.d.sync += [name.identity.eq(self._next_identity), self._slot.eq(self._next_identity)]
            m.d.sync += self._next_identity.eq(self._next_identity + 1)
            m.next = "Birth"
        with self._reading("Birth"):
            self._tracks.write_fields(self._slot, ~track.alive, alive=1, identity=name.identity, placed=1, new=1)
            m.next = "Fresh identity"
            with m.If(~track.alive):
                m.d.sync += self._alive.eq(self._alive + 1)
                m.next = "Store"
        with call(m, "Store", self._boxes.store, kept=name.tracked):
            label = Cat(self._cluster, 0)[: self._shapes.table.label_bits]
            m.d.sync += assign(names, en=1, addr=Cat(label, self.follow.bank), data=name)
            m.d.sync += self._cluster.eq(self._cluster + 1)
            m.next = "Place"

    def _age_pass(self, following: str) -> None:
        m, track, roster, boxed = self._m, self._track, self.roster, self._boxed
        most, is_patient = self._shapes.capacity.silent_tracks, register(1, "is_patient")
        with self._reading("Age"):
            m.d.sync += is_patient.eq(track.silent < self.patience)
            m.next = "Verdict"
        with m.State("Verdict"):
            silent, gone = track.alive & ~track.placed, track.alive & ~track.placed & ~is_patient
            age = Mux(track.age == OLDEST, OLDEST, track.age + 1)
            self._rewrite(alive=track.alive & ~gone, silent=track.silent + silent, age=age, placed=0, new=0)
            m.d.sync += [
                *assign(roster, en=1, addr=Cat(self._slot, self.follow.bank)),
                self._alive.eq(self._alive - gone),
            ]
            m.d.sync += assign(roster.data, present=track.alive, identity=track.identity, new=track.new, gone=gone)
            with m.If(silent & is_patient & (boxed != most)):
                m.next = "Box"
            with m.Else():
                self._next_slot("Age", following)
        with call(m, "Box", self._boxes.give):
            m.d.sync += boxed.eq(boxed + 1)
            self._next_slot("Age", following)
