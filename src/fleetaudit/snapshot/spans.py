"""Runs of lines in one file: what they cost, where to cut them, and how to find them again."""

import math
import re
import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from fleetaudit.snapshot.model import Snapshot

_BYTES_PER_TOKEN = 4
_TOKENS_PER_LINE = 3  # two for its number, one for its end
_FIRST_LINE_BITS = 32
_COMMENT = re.compile(r"\s*(#|//|/\*|\*|--)")


def tokens_of(line: str) -> int:
    return len(line.encode()) // _BYTES_PER_TOKEN + _TOKENS_PER_LINE


class Lines:
    """One file's lines. A span is a range of 0-based line indexes."""

    def __init__(self, snapshot: Snapshot, path: str) -> None:
        self._snapshot, self._path = snapshot, path
        self._lines = snapshot.lines(path)
        self.whole = range(len(self._lines))
        costs = map(tokens_of, self._lines)
        self._tokens_before = [0, *accumulate(costs)]

    def text(self, span: range) -> str:
        return "\n".join(self._lines[span.start : span.stop])

    def tokens(self, span: range) -> int:
        return self._tokens_before[span.stop] - self._tokens_before[span.start]

    def divide(self, span: range, target: int, limit: float) -> list[range]:
        """Even spans of about `target` tokens. Only a single line can be left above `limit`."""
        spans = []
        while (tokens := self.tokens(span)) > limit and len(span) > 1:
            stop = self._best_cut(span, tokens / math.ceil(tokens / target))
            spans.append(range(span.start, stop))
            span = range(stop, span.stop)
        return [*spans, span]

    def fingerprint(self, span: range) -> int:
        """A checksum of the span's text, in constant time. Its low bits are the first line's."""
        pairs = self._pairs_before[span.stop - 1] - self._pairs_before[span.start]
        return pairs << _FIRST_LINE_BITS | zlib.crc32(self._lines[span.start].encode())

    def follow(self, before: Sequence[tuple[int, int]]) -> list[range]:
        """Where the spans of an older version, each a length and a fingerprint, are now.

        An unchanged span keeps exactly its text, and the edited ones share the lines between.
        """
        indexes = defaultdict(list)
        for index, line in enumerate(self._lines):
            indexes[zlib.crc32(line.encode())].append(index)
        spans: list[range] = []
        lost: list[int] = []
        done = 0
        for length, fingerprint in before:
            starts = indexes[fingerprint % 2**_FIRST_LINE_BITS]
            last = len(self.whole) - length
            places = (range(at, at + length) for at in starts if done <= at <= last)
            found = next((span for span in places if self.fingerprint(span) == fingerprint), None)
            if found is None:
                lost.append(length)
                continue
            spans += [*self._share(range(done, found.start), lost), found]
            lost, done = [], found.stop
        spans += self._share(range(done, len(self.whole)), lost)
        # Lines inserted between two unchanged spans go to the first.
        edges = [0, *(span.start for span in spans[1:]), len(self.whole)]
        return [range(start, stop) for start, stop in pairwise(edges)]

    def _share(self, gap: range, lengths: list[int]) -> list[range]:
        spans, remaining = [], sum(lengths)
        for length in lengths:
            stop = gap.stop
            if length < remaining and len(gap) > 1:
                stop = self._best_cut(gap, self.tokens(gap) * length / remaining)
            spans.append(range(gap.start, stop))
            gap, remaining = range(stop, gap.stop), remaining - length
        return spans

    def _best_cut(self, span: range, tokens: float) -> int:
        """The least harmful line to start the next span on, about `tokens` into this one."""
        before, origin = self._tokens_before, self._tokens_before[span.start]
        last = min(max(bisect_right(before, origin + tokens * 1.1) - 1, span[1]), span[-1])
        first = min(max(bisect_left(before, origin + tokens * 0.6), span[1]), last)
        return min(
            range(first, last + 1),
            key=lambda index: (self._harm(index), abs(before[index] - origin - tokens)),
        )

    def _harm(self, index: int) -> tuple[int, ...]:
        depths, openings = self._outline
        line, previous = self._lines[index], self._lines[index - 1]
        indent = len(line) - len(line.lstrip())
        return (
            depths[index],
            index not in openings,
            not line.strip(),
            indent,
            bool(previous.strip()),
        )

    @cached_property
    def _outline(self) -> tuple[list[int], set[int]]:
        """How many symbols a cut before each line would sever, and the lines that open one."""
        steps, openings = [0] * (len(self._lines) + 2), set()
        for symbol in self._snapshot.symbols(self._path):
            steps[symbol.start] += 1
            steps[symbol.end] -= 1
            opening = symbol.start - 1
            while opening and _COMMENT.match(self._lines[opening - 1]):
                opening -= 1
            openings.add(opening)
        return list(accumulate(steps)), openings

    @cached_property
    def _pairs_before(self) -> list[int]:
        pairs = (zlib.crc32(f"{one}\n{two}".encode()) for one, two in pairwise(self._lines))
        return [0, *accumulate(pairs)]
