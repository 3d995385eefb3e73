"""Things that went wrong for a moment, kept long enough to be seen in the diagnostics."""

import re
import threading
from collections import deque

REPORTS_TO_STAY = 3
MOST_KINDS = 20


def kind_of(text: str) -> str:
    """The same for texts that differ only in their numbers."""
    return re.sub(r"-?(\d[\d.e+-]*|\bnan\b|\binf\b)", "", text)


class Incidents:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._periods: deque[dict[str, str]] = deque([{}], maxlen=REPORTS_TO_STAY)

    def add(self, text: str) -> None:
        with self._lock:
            if len(self._periods[-1]) < MOST_KINDS:
                self._periods[-1][kind_of(text)] = text

    def report(self) -> list[str]:
        """The latest of each kind. An incident stays for a few calls."""
        with self._lock:
            latest = {kind: text for period in self._periods for kind, text in period.items()}
            self._periods.append({})
        return list(latest.values())
