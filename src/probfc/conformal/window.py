"""The latest scores, kept sorted, so that the score of any rank is one look-up."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Sequence


class Window:
    """At most `size` scores: `recent` has them oldest first, and `ordered` smallest first."""

    def __init__(self, scores: Sequence[float], size: int) -> None:
        self.size = size
        self.recent = deque(scores[-size:])
        self.ordered = sorted(self.recent)

    def add(self, score: float) -> None:
        """Take in a score, and drop the oldest if the window is full."""
        self.recent.append(score)
        insort(self.ordered, score)
        if len(self.recent) > self.size:
            del self.ordered[bisect_left(self.ordered, self.recent.popleft())]

    def __copy__(self) -> "Window":
        return Window(list(self.recent), self.size)
