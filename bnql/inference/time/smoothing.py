"""Both passes over whole sequences."""

from collections.abc import Iterator

import numpy as np

from bnql.engine.arrays import Array
from bnql.engine.plan import ENTRY_BYTES
from bnql.inference.limits import Allowance, Limits
from bnql.inference.time.chain import Passed, StepChain
from bnql.inference.time.messages import Messages
from bnql.inference.time.segments import Segment, Sequences
from bnql.inference.time.template import Template

# How many times the size of a chunk the backward messages may take before they are made twice.
_CHUNKS_KEPT = 16


class Smoother:
    def __init__(
        self, template: Template, sequences: Sequences, limits: Limits, allowance: Allowance
    ) -> None:
        known = sequences.known(template)
        sequences.add_earlier(template, known, None)
        self.sequences = sequences
        self.chain = chain = StepChain(template, known, limits, allowance)
        self._starts = range(0, sequences.length, chain.rows)
        chain.require_room(len(self._starts) + 4 * chain.rows)
        size = ENTRY_BYTES * chain.width * sequences.length
        self._keeps = size < _CHUNKS_KEPT * limits.costs.chunk_bytes and limits.fits(2 * size)
        self._segments: dict[int, Segment] = {}

    def _segment(self, start: int) -> Segment:
        chain = self.chain
        segment = self._segments.get(start)
        segment = segment or self.sequences.segment(chain.template, chain.known, start, chain.rows)
        if self.sequences.length <= 2 * self.sequences.cases.count + chain.rows:
            self._segments[start] = segment
        return segment

    def _first(self, segment: Segment, carried: Array | None, at: int) -> Array:
        """Only one sequence of a segment can have begun in its neighbour."""
        first = self.chain.start(len(segment.ids))
        if carried is not None:
            first[at] = carried
        return first

    def forwards(self) -> Iterator[tuple[Segment, Passed]]:
        carried = None
        for segment in map(self._segment, self._starts):
            first = self._first(segment, carried if segment.steps[0] else None, 0)
            passed = self.chain.send(segment, self.chain.squares(segment), first)
            carried = passed.ends[-1]
            yield segment, passed

    def both_ways(self) -> Iterator[tuple[Segment, Passed, Messages]]:
        """Yield each segment, with its forward pass and the messages of the later steps."""
        chain, carried = self.chain, None
        entering: dict[int, Array | None] = {}
        kept: dict[int, Messages] = {}
        for start in reversed(self._starts[1:]):
            segment, entering[start] = self._segment(start), carried
            passed = chain.send(
                segment, chain.squares(segment), self._first(segment, carried, -1), True
            )
            carried = passed.ends[0].copy() if segment.steps[0] else None
            if self._keeps:
                kept[start] = passed.messages
        entering[0], carried = carried, None
        for start in self._starts:
            segment = self._segment(start)
            squares, last = chain.squares(segment), self._first(segment, entering.pop(start), -1)
            later = kept.pop(start, None) or chain.send(segment, squares, last, True).messages
            first = self._first(segment, carried if segment.steps[0] else None, 0)
            passed = chain.send(segment, squares, first)
            carried = passed.ends[-1]
            yield segment, passed, later

    def log_likelihood(self, segment: Segment, passed: Passed) -> Array:
        """Return what a segment adds for each of its sequences."""
        sequences, lasts = self.sequences, segment.starts[1:] - 1
        finals = sequences.steps[sequences.starts[sequences.ids.searchsorted(segment.ids) + 1] - 1]
        totals = np.where(segment.steps[lasts] == finals, self.chain.log_total(passed.ends), 0)
        return np.asarray(passed.scales + totals)
