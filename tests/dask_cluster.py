"""A real Dask scheduler and its worker processes. Every address is the loopback, or Dask would probe a public one."""

import json
import os
import subprocess
import sys
import time

from distributed import Client

from tests.commands import REPOSITORY

_LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


class Cluster:
    def __init__(self, folder):
        self._folder, self._workers = folder, []
        announcement = folder / "scheduler.json"
        self._scheduler = self._start("dask_scheduler", "--port", "0", "--scheduler-file", announcement)
        while not (announcement.exists() and announcement.read_text().rstrip().endswith("}")):
            assert self._scheduler.poll() is None, (folder / "log").read_text()
            time.sleep(0.05)
        self.address = json.loads(announcement.read_text())["address"]

    def fill(self):
        """Bring the workers back up to two."""
        options = "--nthreads", "1", "--no-nanny", "--local-directory", self._folder
        while len(self._workers) < 2:
            self._workers.append(self._start("dask_worker", self.address, *options))
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)

    def kill_a_worker_midway(self, name, done):
        """A `progress` callback."""
        if 0 < done < 0.5 and len(self._workers) == 2:
            (victim := self._workers.pop()).kill()
            victim.wait()

    @property
    def worker_count(self):
        return len(self._workers)

    def close(self):
        for process in (*self._workers, self._scheduler):
            process.kill()
            process.wait()

    def _start(self, program, *options):
        with (self._folder / "log").open("a") as log:
            return subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.{program}", *options, *_LOOPBACK],
                cwd=self._folder,
                env=os.environ | {"PYTHONPATH": str(REPOSITORY)},
                stdout=log,
                stderr=log,
            )
