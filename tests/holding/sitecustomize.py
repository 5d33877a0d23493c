"""On PYTHONPATH, holds a command or its worker in the middle of writing one file, until the test lets it go."""

import os
import sys
import time
from pathlib import Path

_gate, _pattern = Path(os.environ["HOLD_GATE"]), os.environ["HOLD_AT"]
_earlier = int(os.environ["HOLD_AFTER"])


def _hold(event, arguments):
    global _earlier
    if event == "os.rename" and Path(arguments[1]).match(_pattern):
        _earlier -= 1
        if _earlier < 0:
            _gate.touch()
            while _gate.exists():
                time.sleep(0.02)


sys.addaudithook(_hold)
