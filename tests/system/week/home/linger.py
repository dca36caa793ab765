"""Raises, but a thread keeps the process alive."""
import threading
from pathlib import Path

threading.Thread(target=threading.Event().wait).start()
Path("ready").touch()
raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
