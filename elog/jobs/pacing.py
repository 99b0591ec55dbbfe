"""How much of a source's work goes into one task, and how many of its tasks are under way at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from elog.jobs.outcomes import TupleOutcome

MOST_IN_A_BATCH = 200
_BATCHES_A_SECOND = 10
"""Each costs the runner a task and two transactions, whatever its size."""
_MEMORY = 50
"""Tuples, after which an old timing has lost most of its weight."""


def batch_seconds(threads: int) -> float:
    """Short, so that a crash loses little, but longer on a large cluster, so that one runner keeps up with it."""
    return min(max(0.4, threads / _BATCHES_A_SECOND), 20)


@dataclass(slots=True)
class Pace:
    remaining: int
    work_seconds: float
    """For a tuple, without waits at the gate, which more workers would not shorten. At first the plan's guess."""
    window: int
    """It shrinks while tuples wait at the gate, so that a slow host does not take the threads of the others."""
    seconds: float = math.inf
    timed: int = 0
    batches: int = 0
    tuples: int = 0
    """Those that are under way, like `batches`."""

    @property
    def has_room(self) -> bool:
        return self.batches < self.window and self.remaining > self.tuples

    def batch_size(self, threads: int) -> int:
        """Batches grow as timings come in, and shrink towards the end so that all threads finish together."""
        fair_share = (self.remaining - self.tuples) // (2 * threads)
        fitting = int(batch_seconds(threads) / max(self.seconds, 1e-6))
        return max(1, min(fitting, MOST_IN_A_BATCH, self.timed, fair_share))

    def learn(self, outcomes: Sequence[TupleOutcome], widest: int) -> None:
        for outcome in outcomes:
            self.timed += 1
            weight = 1 / min(self.timed, _MEMORY)
            self.seconds = weight * outcome.seconds + (1 - weight) * (self.seconds if self.timed > 1 else 0)
            self.work_seconds += weight * (outcome.seconds - outcome.waited - self.work_seconds)
        is_held_up = 2 * sum(o.waited for o in outcomes) > sum(o.seconds for o in outcomes)
        self.window = max(1, min(widest, self.window + (-1 if is_held_up else 1)))
