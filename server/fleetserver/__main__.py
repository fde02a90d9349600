"""The service as `ServerProcess` starts it: it prints its URL, and stops when its standard input closes."""

import os
import signal
import sys
import threading

from fleetserver.serve import serve
from fleetserver.settings import Settings


def end_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 4096):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


threading.Thread(target=end_with_parent, daemon=True).start()
serve(Settings(), lambda url: print(url, flush=True))
