"""A pool on loopback. Each of its machines is an installation with a home folder of its own."""

import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import redis

from tests.support.installation import PROGRAM, Installation
from tests.support.parts.process import LOOPBACK
from tests.support.waiting import until

KEY = "a key that only these tests use, and is long enough"


class Pool(ExitStack):
    def __init__(self, folder: Path, broker, *, lost_after=60, password=None):
        super().__init__()
        self.folder, self.broker = folder, broker
        self.redis = self.enter_context(redis.Redis(LOOPBACK, broker.port, password=password))
        address = f"redis://{LOOPBACK}:{broker.port}"
        self.table = f'[pools.far]\nbroker = "{address}"\nkey_file = "far.key"\nlost_after = {lost_after}\n'

    def join(self, installation, more="", key=KEY):
        (installation.home / "far.key").write_text(f"{key}\n")
        installation.configure(f"{self.table}\n{more}")
        return installation

    def machine(self, key=KEY):
        machine = Installation(Path(tempfile.mkdtemp(dir=self.folder)))
        self.callback(machine.close)
        return self.join(machine, key=key)

    def start_worker(self, machine=None, *options):
        """Returns the process, with its `machine` and the file that is its `output`."""
        machine = machine or self.machine()
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as output:
            command = [PROGRAM, "worker", "far", *options]
            process = subprocess.Popen(command, env=machine.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        process.machine, process.output = machine, Path(output.name)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def worker(self, machine=None, *options):
        """Returns once it is connected."""
        before = self.workers
        process = self.start_worker(machine, *options)
        until(lambda: self.workers > before or process.poll() is not None)
        assert process.poll() is None, process.output.read_text()
        return process

    def record(self):
        """Returns what gives all that has been pushed on the broker since, as (queue, message)."""
        monitor = redis.Connection(LOOPBACK, self.broker.port, protocol=2)
        self.callback(monitor.disconnect)
        monitor.send_command("MONITOR")
        monitor.read_response()

        def recorded():
            self.redis.echo("enough")
            pushed = []
            while b'] "ECHO" ' not in (line := monitor.read_response()):
                if b'] "LPUSH" ' in line:
                    queue, message = line.partition(b'] "LPUSH" "')[2][:-1].split(b'" "', 1)
                    pushed.append((queue, message.decode("unicode_escape").encode("latin-1")))
            return pushed

        return recorded

    @property
    def workers(self):
        channels = self.redis.pubsub_channels("skillsyncd:far:*:pool")
        return sum(count for _, count in self.redis.pubsub_numsub(*channels))
