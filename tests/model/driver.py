"""The same steps as the model's, done to lastgood: in this process, on an injected clock."""

import io
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time

from sqlalchemy import select

from lastgood import operations
from lastgood.errors import Refused
from lastgood.notify.report import report
from lastgood.review import health
from lastgood.runner import archives, edits, holds
from lastgood.runner.queue.enqueue import Request
from lastgood.series import Series
from lastgood.storage.ledger import notices, reading, schema, versions
from tests.model.world import DAY, FIRST, PATHS
from tests.support.site import Site

_JOB = """
[notify]
urls = "mailto://127.0.0.1:1?from=night@example.org"
[jobs.{name}]
schedule = "0 {hour} * * *"
date_offset = {setup.offset}
command = '''read take failing < step
echo "$LASTGOOD_DATE take $take for $LASTGOOD_PARAM_CUSTOMER" >> "$LASTGOOD_OUTPUT"
test $failing != $LASTGOOD_PARAM_CUSTOMER'''
output = "out{folder}-{customer}/{path}"
retries = 0
approval_timeout = "36h"
validate.unusual = "allow"
"""
_CHAIN = """
[jobs.copy]
after = "{name}"
command = 'cat "$LASTGOOD_INPUT_{variable}" > "$LASTGOOD_OUTPUT"'
output = "copies/{{date}}.txt"
validate.unusual = "allow"
[jobs.mail]
after = "{name}"
command = 'cat "$LASTGOOD_INPUT_{variable}" > mailed-$LASTGOOD_RUN_ID'
"""


@dataclass
class Seen:
    files: dict
    sent: list
    held: list
    green: dict
    causes: list  # only for the reader of a failure


class Driver:
    def __init__(self, root, setup):
        self.site, self.setup = Site(root), setup
        self.today, self.hour, self.folder, self.renames = FIRST, 4, 0, 0
        self.take, self.customer, self.asks, self.last_notice = 0, 1, False, 0
        self.site.write("customers.csv", "customer,email\n1,1@example.org\n2,2@example.org\n")
        self._set_clock(minute=10)
        self._configure()
        self._daemon()

    @property
    def name(self):
        return f"job{self.renames}"

    @property
    def series(self):
        """The job, or the member that the step is about."""
        return Series(self.name, str(self.customer) if self.setup.members else "")

    @property
    def project(self):
        return self.site.project

    def do(self, take, customer, name, *arguments):
        self.take, self.customer = take, customer
        outcome = arguments[-1] if name in ("night", "run", "trial") else "good"
        self.site.write("step", f"{take} {customer if outcome == 'fails' else 'nobody'}\n")
        if self.asks != (outcome == "held"):
            self.asks = not self.asks
            self._configure()
        self.site.skip(seconds=1)
        getattr(self, name)(*arguments)

    def see(self):
        """By customer. All that is not the second's counts as the first's."""
        root = self.site.root
        paths = [*root.glob("out*/*"), *root.glob("copies/*")]
        files = {str(path.relative_to(root)): _lines(path) for path in paths}
        jobs, sent, found = health.status(self.project), self._sent(), {}
        for customer in (1, 2) if self.setup.members else (1,):
            second, waiting = customer == 2, self._waiting(customer)
            green = {job.job.rstrip("0123456789"): not job.problem for job in jobs}
            green["whole"] = green["job"]
            if jobs[0].members:  # after a rename, only those with a gap are listed
                green["job"] = not jobs[0].gaps
            for member in jobs[0].members:
                if member.job.endswith(f":{customer}"):
                    green["job"] = not member.problem
            causes = [f"{job.job}: {job.problem.cause}" for job in jobs if job.problem]
            found[customer] = Seen(
                files={path: lines for path, lines in files.items() if ("-2/" in path) == second},
                sent=[(to, lines) for to, lines in sent if to.startswith("2@") == second],
                held=sorted(night for night, _ in waiting),
                green=green,
                causes=causes + [f"asks: {asked.why}" for _, asked in waiting],
            )
        return found

    def archived(self):
        return {_lines(path) for path in self.site.root.glob(".lastgood/archive/job*/*") if path.is_file()}

    # The steps.

    def night(self, outcome):
        self.today += DAY
        self._fall_due()

    def miss_a_night(self):
        self.today += 2 * DAY
        self._fall_due()

    def move_hour(self, later):
        self.hour = self.site.now.hour + 1 if later else self.hour - 1
        self._configure()
        self._daemon()
        if later:
            self._fall_due()

    def run(self, night, outcome):
        with suppress(Refused):  # by `once`
            operations.run(self.project, Request([str(self.series)], [] if night == self.today else [night]))
        self.site.work()

    def run_range(self, first, last):
        days = [first + DAY * step for step in range((last - first).days + 1)]
        operations.run(self.project, Request([str(self.series)], days, ranged=True, gaps_only=True))
        self.site.work()

    def run_failed(self):
        operations.run(self.project, operations.failures(self.project))
        self.site.work()

    def approve(self, night):
        operations.decide(self.project, dict(self._waiting(self.customer))[night].id, True, "me")
        self.site.work()

    def reject(self, night):
        operations.decide(self.project, dict(self._waiting(self.customer))[night].id, False, "me")

    def dismiss(self):
        for job in self.project.config.jobs:
            operations.dismiss(self.project, job)

    def propose_another_customer(self):
        asked = operations.propose(self.project, self.name, "why", {"customer": "2"}, "me")
        operations.decide(self.project, asked.id, True, "me")
        self.site.work()

    def trial(self, outcome):
        operations.run(self.project, Request([str(self.series)], trial={}))
        self.site.work()

    def restore(self, path, night, lines):
        archives.adopt(self.project, self.series)  # as `lastgood versions` does
        for version in versions.listing(self.project.ledger, self.series):
            same = sorted(_lines(archives.path(self.project, version))) == sorted(lines)
            if same and version.output == path and version.origin in ("run", "backfill"):
                operations.restore(self.project, str(self.series), version.id)
                self.site.work()
                return
        raise LookupError(f"the archive: expected a version that a run made, with {lines}")

    def step_back(self, path):
        operations.restore(self.project, str(self.series))
        self.site.work()

    def edit(self, path, how):
        lines, own = _lines(self.site / path), (f"by hand {self.take}",)
        lines = {"top": own + lines, "end": lines + own, "first line": own + lines[1:]}[how]
        self.site.write(path, "\n".join(lines) + "\n")
        self._daemon()

    def remove(self, path, how):
        self.site.write(path, "")
        if how == "delete":
            (self.site / path).unlink()
        self._daemon()

    def put_their_file(self, night):
        path = PATHS[self.setup.path].format(date=night)
        self.site.write(f"out{self.folder}-{self.customer}/{path}", f"by hand {self.take}\n")

    def rename(self):
        self.renames += 1
        self._configure()
        self._daemon()

    def lose_ledger(self):
        self.site.close()
        for file in self.site.root.glob(".lastgood/ledger.db*"):
            file.unlink()
        self.site.project, self.last_notice = None, 0
        with redirect_stderr(io.StringIO()):  # its warning
            self._configure()
            self._daemon()

    def move_output(self):
        self.folder += 1
        self._configure()

    # What the steps share.

    def _configure(self):
        setup = self.setup
        customer = "{customer}" if setup.members else "1"
        text = _JOB.format(
            name=self.name,
            hour=self.hour,
            setup=setup,
            folder=self.folder,
            path=PATHS[setup.path],
            customer=customer,
        )
        keys = {
            f"{setup.mode} = true": setup.mode != "replace",
            "params = { customer = 1 }": not setup.members,
            'for_each = "customers.csv"': setup.members,
            f'deliver.to = "{"{email}" if setup.members else "1@example.org"}"': setup.deliver,
            "once = true": setup.once,
            'approval = "publish"': self.asks,
        }
        text += "\n".join(key for key, wanted in keys.items() if wanted)
        if setup.chain:
            text += _CHAIN.format(name=self.name, variable=self.name.upper())
        self.site.configure(text)

    def _set_clock(self, minute):
        self.site.now = datetime.combine(self.today - DAY * self.setup.offset, time(self.hour, minute), UTC)

    def _fall_due(self):
        self._set_clock(minute=0)
        self._daemon()
        self._set_clock(minute=10)

    def _daemon(self):
        holds.expire(self.project)
        edits.take_in(self.project, self.project.config.jobs)
        self.site.tick()

    def _waiting(self, customer):
        runs = [(self.project.run(asked.run), asked) for asked in holds.waiting(self.project)]
        return [
            (run.date, asked)
            for run, asked in runs
            if run.job == self.name and run.series.member in ("", str(customer))
        ]

    def _sent(self):
        """Since the last look. A report is taken from the outbox, as the sender would attach it."""
        sent, newest = [], notices.newest_id(self.project.ledger)
        for number in range(self.last_notice + 1, newest + 1):
            notice = notices.get(self.project.ledger, number)
            if notice and notice.kind == "report":
                attached = report(self.project, notice).file
                sent.append((self._recipient(number), _lines(attached.path)))
        self.last_notice = newest
        for path in self.site.root.glob("mailed-*"):
            sent.append(("mail", _lines(path)))
            path.unlink()
        return sent

    def _recipient(self, notice):
        """A member's is in its notice. Any other job's is the one in the configuration."""
        query = select(schema.notices.c.recipient).where(schema.notices.c.id == notice)
        return reading.value(self.project.ledger, query) or "1@example.org"


def _lines(path):
    return tuple(path.read_text().splitlines())
