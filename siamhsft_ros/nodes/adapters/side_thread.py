"""Work that must never delay a detection."""

import threading
import time
from collections.abc import Callable


class SideThread:
    """Runs only the newest job: one that still waits is replaced."""

    def __init__(self) -> None:
        self._newest: Callable[[], None] | None = None
        self._wanted = threading.Event()
        self._thread = threading.Thread(target=self._work_until_closed, daemon=True)
        self._thread.start()

    def offer(self, job: Callable[[], None]) -> None:
        self._newest = job
        self._wanted.set()

    def close(self) -> None:
        self._newest = None
        self._wanted.set()
        self._thread.join()

    def _work_until_closed(self) -> None:
        done = None
        while self._wanted.wait():
            self._wanted.clear()
            # The pause lets the detection's subscribers have the processor first.
            time.sleep(0.002)
            if (job := self._newest) is None:
                return
            if job is not done:
                done = job
                job()
