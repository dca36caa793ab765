"""Waits for a lock that it holds. With --heartbeat, a thread writes a few bytes meanwhile."""
import sys
import threading
import time
from pathlib import Path


def beat():
    while True:
        Path("heartbeat").write_text("alive\n")
        time.sleep(2)


if "--heartbeat" in sys.argv:
    threading.Thread(target=beat, daemon=True).start()
lock = threading.Lock()
lock.acquire()
Path("ready").touch()
lock.acquire()
