"""Runs inside the project's own test process: standard library only, Python 3.8 or newer.

`locate` and `search` are the two drivers. Importing either one hooks into the interpreter.
"""
