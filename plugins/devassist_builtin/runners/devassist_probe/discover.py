"""unittest's discovery from several folders at once, since it enters none that is no package."""

import os
import sys
import unittest

if __name__ == "__main__":
    suite = unittest.TestSuite()
    for folder in sys.argv[1:]:
        for name in os.listdir(folder):  # Two folders may each have a file of this name.
            if name.startswith("test") and name.endswith(".py"):
                sys.modules.pop(name[:-3], None)
        suite.addTest(unittest.TestLoader().discover(folder))
    sys.exit(not unittest.TextTestRunner().run(suite).wasSuccessful())
