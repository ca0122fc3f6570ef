"""A standalone Spark master with two worker processes, on loopback."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import requests
from cluster import BINARY, ROOT, eventually, free_port, printed_by

# Spark's processes live too briefly here to gain from Java's optimising compiler.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


class Spark:
    def __init__(self, folder):
        python = printed_by("python", ROOT / "tests/python/spark-requirements.txt")
        self.programs, self.folder = Path(python).parent, folder
        self.settings = {
            "PATH": f"{self.programs}:{os.environ['PATH']}",
            "PYSPARK_PYTHON": python,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(folder / "local"),
            "JAVA_TOOL_OPTIONS": QUICK_START,
        }
        self.port, self.page = free_port(), free_port()
        self.daemons = {}

    def start(self, name, main_class, *arguments):
        """A daemon leads a process group, so that it ends together with its executors."""
        command = [self.programs / "spark-class", f"org.apache.spark.deploy.{main_class}", "--host", "127.0.0.1"]
        variables = {"HOME": str(self.folder), "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
        with open(self.folder / f"{name}.log", "ab") as log:
            self.daemons[name] = subprocess.Popen(
                [*command, *map(str, arguments)],
                env=self.settings | variables,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def ensure_two_workers(self):
        for name in {"one", "two"} - set(self.daemons):
            self.start_worker(name)
        eventually("two workers", lambda: self.live_workers() == 2)

    def start_worker(self, name):
        flags = ["--cores", 1, "--memory", "1g", "--webui-port", free_port(), "--work-dir", self.folder / name]
        self.start(name, "worker.Worker", *flags, f"spark://127.0.0.1:{self.port}")

    def kill(self, name):
        daemon = self.daemons.pop(name)
        os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()

    def live_workers(self):
        with contextlib.suppress(requests.RequestException):
            return requests.get(f"http://127.0.0.1:{self.page}/json/", timeout=60).json()["aliveworkers"]

    def unit_of(self, worker):
        """The command line of a unit that runs from this worker's folder, if there is one."""
        commands = subprocess.check_output(["ps", "-A", "-ww", "-o", "args="], text=True).splitlines()
        is_its_unit = [
            line for line in commands if line.startswith(f"{self.folder / worker}/") and "--run-unit" in line
        ]
        return next(iter(is_its_unit), None)

    def submit(self, arguments, variables=None, master=None, **options):
        """Starts the job, whose output goes to `job.log`."""
        command = [self.programs / "spark-submit", "--master", master or f"spark://127.0.0.1:{self.port}"]
        for setting in (
            "ui.enabled=false",
            "driver.host=127.0.0.1",
            "eventLog.enabled=true",
            "eventLog.compress=false",
            f"eventLog.dir={self.folder}",
            "scheduler.minRegisteredResourcesRatio=1",
            "cores.max=2",
        ):
            command += ["--conf", f"spark.{setting}"]
        command += [ROOT / "spark/job.py", "--binary", BINARY, *arguments]
        with open(self.folder / "job.log", "wb") as log:
            variables = (variables or os.environ) | self.settings
            return subprocess.Popen(command, env=variables, stdout=log, stderr=log, **options)

    def tasks_lost_with_their_executor(self):
        return sum(path.read_text().count('"ExecutorLostFailure"') for path in self.folder.glob("*/events_*"))

    def output(self):
        return (self.folder / "job.log").read_text()


@contextlib.contextmanager
def running_spark(folder):
    spark = Spark(folder)
    try:
        spark.start("master", "master.Master", "--port", spark.port, "--webui-port", spark.page)
        eventually("the master's start", lambda: spark.live_workers() is not None)
        yield spark
    finally:
        for name in list(spark.daemons):
            spark.kill(name)
