"""Spares a short-lived Python its first and last garbage collections.

It is installed as `sitecustomize` in the environments and images that the tests hand to DevAssist.
The suite starts pytest there thousands of times, and each start would otherwise spend a third of
its time looking for garbage among pytest's own modules.
"""

import atexit
import gc

USUAL_THRESHOLDS = gc.get_threshold()


def skip_this_collection(phase, info):
    """Set aside the objects made so far, and collect as usual from here on."""
    gc.callbacks.remove(skip_this_collection)
    gc.freeze()
    gc.set_threshold(*USUAL_THRESHOLDS)


gc.set_threshold(200_000)
gc.callbacks.append(skip_this_collection)
atexit.register(gc.freeze)
