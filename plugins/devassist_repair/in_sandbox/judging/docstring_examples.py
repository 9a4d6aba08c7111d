"""Running a function's `>>>` examples, which say what was meant even if no test runs them."""

from __future__ import annotations

import sys

from ..runner.limits import die_after
from ..runner.probe import relative
from ..trials.trial_runner import TrialContext

SECONDS = 1.0


def count_failing_examples(context: TrialContext, path: str, docstring: str) -> None:
    """A trial's job: post how many of a docstring's examples fail."""
    import doctest

    die_after(SECONDS)
    for module in list(sys.modules.values()):
        names = vars(module) if type(module) is type(sys) else {}
        if relative(names.get("__file__") or "/") == path:
            test = doctest.DocTestParser().get_doctest(docstring, dict(names), "", path, 0)
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
            context.post(runner.run(test, out=len).failed)
            return
