"""A priority queue of whole numbers in fixed arrays, each number in it at most once."""

from typing import NamedTuple

from qlearn.engine.arrays import Floats, Ints, wide
from qlearn.engine.compiler import part


@part
class Heap(NamedTuple):
    """A binary max-heap whose root is at place 1, so that place 0 can mean "not queued"."""

    items: Ints
    priorities: Floats
    places: Ints
    size: Ints

    def is_empty(self) -> bool:
        return bool(self.size[0] == 0)

    def put(self, place: int, item: int, priority: float) -> None:
        self.items[place], self.priorities[place], self.places[item] = item, priority, place

    def raise_to(self, item: int, priority: float) -> None:
        """Queue the item, or raise its priority if it is queued at a lower one."""
        place = wide(self.places[item])
        if place == 0:
            self.size[0] += 1
            place = wide(self.size[0])
        elif priority <= self.priorities[place]:
            return
        while place > 1 and self.priorities[place // 2] < priority:
            self.put(place, wide(self.items[place // 2]), self.priorities[place // 2])
            place //= 2
        self.put(place, item, priority)

    def pop(self) -> int:
        top, size = wide(self.items[1]), wide(self.size[0]) - 1
        last, priority = wide(self.items[size + 1]), self.priorities[size + 1]
        place = 1
        while 2 * place <= size:
            child = 2 * place
            child += child < size and self.priorities[child + 1] > self.priorities[child]
            if self.priorities[child] <= priority:
                break
            self.put(place, wide(self.items[child]), self.priorities[child])
            place = child
        self.put(place, last, priority)
        self.size[0], self.places[top] = size, 0
        return top
