"""Found through PYTHONPATH, so that the Python programs that a test starts are observed too."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
try:
    from drydock_probe import observe

    observe.begin()
finally:
    del sys.path[0]
