"""Runs inside the project's own test process: standard library only, Python 3.8 or newer.

`locate` ranks the suspect statements, and `search` tries edits of them until the tests pass.
"The host" is DevAssist's own process, outside the sandbox, and a "slip" is a small bug.

Start at those two drivers. Importing either one hooks into the interpreter.

    locate    tracing -> ranking
    search    edits -> scheduling -> trials -> judging

There is no cached bytecode there, so no `__init__` imports anything: a driver compiles only what
it uses.
"""
