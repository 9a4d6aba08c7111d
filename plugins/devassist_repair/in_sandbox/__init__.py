"""Runs inside the project's own test process: standard library only, Python 3.8 or newer.

Start at the two drivers. Importing either one hooks into the interpreter.

    locate    tracing -> ranking
    search    edits -> scheduling -> trials -> judging

There is no cached bytecode there, so no `__init__` imports anything: a driver compiles only what
it uses.
"""
