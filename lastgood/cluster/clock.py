"""The database's time, so that a host with a wrong clock starts no slot early and cuts no wait short."""

import math
import time
from contextlib import suppress
from datetime import UTC, datetime

from sqlalchemy import func, select

from lastgood.storage.ledger.connection import Ledger, LedgerDown

_AGREED = 1.0  # seconds; within this the host's clock is used, since the daemon's alarm goes by that
_EVERY = 60.0


class Clock:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._offset, self._boot, self._compared = 0.0, 0.0, -math.inf

    def __call__(self) -> datetime:
        boot = time.time() - time.monotonic()  # moves when the host's clock is set, or after a suspend
        if abs(boot - self._boot) > _AGREED or time.monotonic() - self._compared > _EVERY:
            with suppress(LedgerDown):
                self._compare()
                self._boot, self._compared = boot, time.monotonic()
        return datetime.fromtimestamp(time.time() + self._offset, UTC)

    def _compare(self) -> None:
        with self.ledger.connect() as db:
            before = time.time()
            theirs = db.execute(select(func.clock_timestamp())).scalar_one().timestamp()
            after = time.time()
        # The server read its clock between `before` and `after`. Take the least offset that fits that.
        offset = theirs - min(max(theirs, before), after)
        self._offset = offset if abs(offset) > _AGREED else 0
