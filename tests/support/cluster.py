"""A site with [cluster]. Its hosts are processes on this machine."""

import signal
import textwrap
from contextlib import suppress

import msgspec
import psutil
from sqlalchemy import select

from lastgood.runner.queue import enqueue
from lastgood.storage.ledger import members
from lastgood.storage.ledger.schema import attempts
from tests.support.site import Site, until


class Cluster(Site):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._frozen = []

    def configure(self, toml, dead_after="30s", top=""):
        from lastgood.cluster.clock import Clock

        head = f'{top}\n[cluster]\ndead_after = "{dead_after}"\n[defaults]\nretry_delay = 0\n'
        super().configure(head + textwrap.dedent(toml))
        self.project.now = Clock(self.project.ledger)
        return self

    def worker(self, *arguments):
        return self.serve(*arguments, command="worker")

    def request(self, job):
        """As a button does. Returns the run's number."""
        return enqueue.request(self.project, enqueue.Request([job])).runs[0]

    def wait(self, run, status="succeeded", timeout=90):
        return until(lambda: (row := self.project.run(run)).status == status and row, timeout)

    def attempts(self, run):
        return self.project.ledger.rows(select(attempts).filter_by(run=run).order_by(attempts.c.number))

    def member(self, process):
        return next(
            (one for one in members.everyone(self.project.ledger) if one.facts.pid == process.pid), None
        )

    def sql(self, statement, *values):
        with self.project.ledger.connect() as db:
            db.exec_driver_sql(statement, values)

    def move_away(self, process):
        """Have the others see it as on another machine, where its file locks tell them nothing."""
        member = self.member(process)
        with self.project.ledger.write() as db:
            members.set_facts(
                db, member.key, msgspec.structs.replace(member.facts, machine=f"far {process.pid}")
            )
        return process

    def silence(self, process, seconds=31):
        """Skip ahead: for so long it has not reported, and the others have."""
        key = self.member(process).key
        self.sql("UPDATE members SET steady_until = steady_until - %s WHERE key = %s", seconds, key)
        self.sql("UPDATE members SET steady_since = steady_since - %s", seconds)

    def freeze(self, process):
        """Stop a process and all below it, as when a virtual machine is paused. Returns them."""
        stopped, rest = [], [psutil.Process(process.pid)]
        while rest:
            with suppress(psutil.NoSuchProcess):
                (one := rest.pop()).suspend()
                stopped.append(one)
                rest += one.children()
        self._frozen += stopped
        return stopped

    def thaw(self, stopped, number=signal.SIGCONT):
        for one in stopped:
            with suppress(psutil.NoSuchProcess):
                one.send_signal(number)

    def kill(self, process):
        """As a power cut on its host: none of its processes gets to say anything."""
        self.thaw(self.freeze(process), signal.SIGKILL)
        process.wait()

    def close(self):
        self.thaw(self._frozen)
        super().close()
