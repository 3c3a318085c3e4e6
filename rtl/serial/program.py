"""The frame of every microprogram: it takes the shell's jobs one by one, and labels by the table."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from functools import cached_property
from typing import Any

from ...reference.status import Status
from ...reference.tables.table import UNLABELLED
from .compiler import compile_program
from .instructions import Microcode
from .library import bit_length
from .places import Port, PortArray, Routines
from .tables import Table
from .timing import Trips


class Task(IntEnum):
    """What the port `task` gives."""

    READ_TABLE = 0
    PREDICT = 1
    LOAD = 2
    LEARN = 3  # the first phase after the load; each later one adds 1


class Program(Routines, ABC):
    """A subclass is a learner. It takes a fit frame's points, and ends by writing `table`.

    It declares a port for each setting that it reads and each count that it reports, by the register's name.
    """

    task = Port()  # a read waits for the next `Task`
    done = Port()  # a write ends it
    failure = Port()  # a `Status` that ends the fit with this task, unless it is OK
    outcome = Port()  # the `Status` of a fit that does not fail
    usable = Port()  # whether there is a table to label by
    word = Port()  # a read waits for the next word of the frame
    last = Port()  # whether that word ended the frame
    torn = Port()  # whether it ended it inside a point
    label = Port()  # a write waits until the label is taken
    sizes = PortArray()  # takes each cluster's number of points
    table_address = Port()  # of the word that the host asks for
    table_word = Port()  # takes that word, and so ends the task

    features = Port()
    seed = Port()
    wanted_clusters = Port()
    clusters = Port()

    capacity: Any
    table: Table
    largest_size: int  # of a cluster
    phases: tuple[Callable[[], None], ...]  # the routines that `learn` chooses from

    @cached_property
    def code(self) -> Microcode:
        return compile_program(self.run, self.machine)

    def trips(self, settings: Any) -> Trips:
        """How often each loop can repeat in a job with these settings. The loops over a frame count one point."""
        return {
            self.run: (1,),
            self.load: (1,),
            self.predict: (1, self.capacity.features),
            bit_length: (self.machine.word_bits,),
        }

    @abstractmethod
    def prepare(self) -> None:
        """Before a fit frame. It may set `failure`."""

    @abstractmethod
    def take_point(self) -> None:
        """Read the words of one point of a fit frame, even after a failure."""

    @abstractmethod
    def learn(self, phase: int) -> None:
        """Run one of `phases`. By the end of the last, `clusters`, `sizes` and `table` are set."""

    def run(self) -> None:
        while True:
            task = self.task
            if task == Task.READ_TABLE:
                self.table_word = self.table.read(self.table_address)
                continue
            self.failure = Status.OK
            if task == Task.PREDICT:
                self.predict()
            elif task == Task.LOAD:
                self.outcome = Status.OK
                self.prepare()
                self.load()
            else:
                self.learn(task - Task.LEARN)
            self.done = 1

    def load(self) -> None:
        while True:
            self.take_point()
            if self.last:
                return

    def predict(self) -> None:
        while True:
            label = UNLABELLED
            if self.usable:
                label = self.table.label_point()
            else:
                for _ in range(self.features):
                    _ = self.word
            self.label = UNLABELLED if self.torn else label
            if self.last:
                return
