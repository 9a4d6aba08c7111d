"""Runs the named modules' doctests under unittest, for an environment with no pytest."""

import doctest
import sys
import unittest

if __name__ == "__main__":
    suite = unittest.TestSuite(doctest.DocTestSuite(module) for module in sys.argv[1:])
    sys.exit(not unittest.TextTestRunner().run(suite).wasSuccessful())
