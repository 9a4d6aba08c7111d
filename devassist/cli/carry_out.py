"""The far end of `apart.process`: an order comes in on stdin, and the outcome leaves on stdout."""

import json
import os
import signal
import sys
import threading

from .stdout import strays_to_stderr


def answer_order() -> int:
    from ..apart.carrying import carry_out
    from ..apart.order import Order

    order = Order(**json.loads(sys.stdin.buffer.readline()))
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)

    def stop_when_it_closes() -> None:
        os.read(lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    def interrupt_once(*_: object) -> None:
        """A service manager signals us and the parent, which then closes the line."""
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt_once)
    threading.Thread(target=stop_when_it_closes, daemon=True).start()
    with strays_to_stderr():
        outcome = carry_out(order)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.stdout.write(json.dumps(outcome.to_dict()))
    return 0
