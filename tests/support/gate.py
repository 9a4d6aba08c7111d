"""A scripted model's step that holds its callers until the test lets them through."""

import threading

from .machine import eventually


class Gate:
    def __init__(self, step, holds=None):
        """Only the first `holds` callers wait; by default, all."""
        self.step, self.holds, self.arrivals = step, holds, []
        self._open = threading.Event()

    def __call__(self):
        self.arrivals.append(me := object())
        if self.holds is None or self.arrivals.index(me) < self.holds:
            self._open.wait(240)
        return self.step

    def wait_for(self, count):
        assert eventually(lambda: len(self.arrivals) >= count, 120)

    def open(self):
        self._open.set()
