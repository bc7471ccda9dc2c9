import json
from datetime import UTC, date, datetime, time, timedelta

import msgspec
import pytest

from lastgood.resilience.history.findings import NIGHTS, findings
from lastgood.resilience.history.profile import profile
from lastgood.resilience.history.structs import Night, Profile, Rules


class Job:
    """Runs a night at a time, from a Monday. Each profile goes through JSON, as it does in the ledger."""

    def __init__(self, folder):
        self.folder, self.accepted, self.date = folder, [], date(2026, 3, 2)

    def night(self, output, name, rules):
        if not isinstance(output, Profile):
            path = self.folder / name
            path.write_text(output if isinstance(output, str) else json.dumps(output))
            output = profile(path, rules)
        stored = msgspec.json.decode(msgspec.json.encode(output), type=Profile)
        return Night(self.date, datetime.combine(self.date, time(2), UTC), stored)

    def tried(self, output, name="out.json", **rules):
        rules = Rules(**rules)
        return findings(self.night(output, name, rules), self.accepted[-NIGHTS:], rules)

    def run(self, output, name="out.json", **rules):
        """A held night is approved."""
        night = self.night(output, name, Rules(**rules))
        found = self.tried(night.profile, **rules)
        self.accepted.append(msgspec.structs.replace(night, approved=bool(found)))
        self.date += timedelta(1)
        return found


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)
