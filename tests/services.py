"""An S3 server and a Dask cluster on loopback, each in processes of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import boto3
import httpx
from distributed import Client

from tests.harness import eventually
from tests.ports import free_port


class Processes:
    def __enter__(self):
        self.folder, self.processes = Path(tempfile.mkdtemp(prefix="sluicegate-test-")), []
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        shutil.rmtree(self.folder)

    def spawn(self, *command, **environment):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, env=os.environ | environment
            )
        self.processes.append(process)
        return process


class S3Server(Processes):
    """moto's, since no other installs on every platform that the tests run on."""

    def start(self):
        port, self._numbers = free_port(), count(1)
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "secret-of-the-test-storage",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.process = self.spawn(
            *(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)),
            MOTO_SERVICE="s3",
        )
        eventually(self._answers, 120)
        self.client = boto3.client(
            "s3",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            aws_access_key_id="tester",
            aws_secret_access_key="unchecked",
            region_name="us-east-1",
        )
        self.client.create_bucket(Bucket="data")

    def new_url(self):
        return f"s3://data/team/{next(self._numbers)}"

    def keys(self, url):
        prefix = url.removeprefix("s3://data/") + "/"
        found = self.client.list_objects_v2(Bucket="data", Prefix=prefix).get("Contents", [])
        return {each["Key"].removeprefix(prefix) for each in found}

    def _answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(self.environment["AWS_ENDPOINT_URL"], trust_env=False, timeout=60)


class DaskCluster(Processes):
    def __init__(self, environment=None, workers=2):
        self._environment, self._wanted = environment or {}, workers

    def start(self, port=None):
        port = port or free_port()
        self.address, self.workers = f"tcp://127.0.0.1:{port}", []
        self._dask("scheduler", f"--port={port}")
        for _ in range(self._wanted):
            self.add_worker()
        self.client = Client(self.address, timeout=120, set_as_default=False)
        self.client.wait_for_workers(self._wanted, timeout=120)

    def __exit__(self, *_):
        if hasattr(self, "client"):
            self.client.close()
        super().__exit__()

    @contextmanager
    def down(self):
        """Workers end when their scheduler does, so they start again with it."""
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()
        yield
        self.start(int(self.address.rpartition(":")[2]))

    def add_worker(self):
        self.workers.append(self._dask("worker", self.address, "--no-nanny", "--nthreads=1"))

    def busy_workers(self):
        """The processes that are computing something."""
        executing = self.client.run(
            lambda dask_worker: dask_worker.state.executing_count and os.getpid()
        )
        return [each for each in self.workers if each.pid in executing.values()]

    def computed(self):
        """How many jobs each worker has finished."""
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)

    def _dask(self, *arguments):
        on_loopback = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
        return self.spawn(
            sys.executable, "-m", "dask", *arguments, *on_loopback, **self._environment
        )
