"""Reports each test's outcome from inside the project's own test run.

It is copied into the sandbox: standard library only, Python 3.8 or newer.
"""
