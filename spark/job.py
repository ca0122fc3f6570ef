"""Spreads `trendgate rollup` or `trendgate archive` over a Spark cluster.

    spark-submit [Spark's flags] spark/job.py --binary PATH rollup|archive [its flags]

The binary lists the units of work and runs each of them. Spark ships, schedules and retries.
docs/spark.md is the manual.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext, SparkFiles

FILE_FLAGS = ("config", "geofences", "points", "vehicles", "password-file", "tls-ca", "tls-cert", "tls-key")
RATE_FLAG = "max-rows-per-s"
# One process can read at least this fast.
ROWS_PER_SECOND_OF_A_TASK = 250_000
SHIPPED_VARIABLES = ("TRENDGATE_", "AWS_")
# These point at credentials that only this container can fetch.
UNSHIPPED_VARIABLES = "AWS_CONTAINER_"
FAILED = "trendgate failed on an executor:"


def variable_of(flag: str) -> str:
    """The binary takes every flag from a variable too."""
    return "TRENDGATE_" + flag.replace("-", "_").upper()


@dataclass(frozen=True)
class Command:
    """A call of the binary, with all that another machine needs to make it.

    Variables and files may be secret. So they travel inside Spark's own messages, and never as
    Spark settings, which its pages and event logs show, nor as added files, which workers keep.
    """

    arguments: list[str]
    variables: dict[str, str] = field(repr=False)
    # By their flags, but for those that the config names.
    files: dict[str, bytes] = field(repr=False)

    def with_rate(self, rows_per_second: int) -> Command:
        return replace(self, variables=self.variables | {variable_of(RATE_FLAG): str(rows_per_second)})

    def run_unit(self, binary: str, heading: str, unit: str) -> str:
        """Returns the unit's outcome. A failure raises, so that Spark retries it and then fails the job."""
        with tempfile.TemporaryDirectory(dir=SparkFiles.getRootDirectory()) as private_folder:
            variables = os.environ | self.variables
            for flag, contents in self.files.items():
                path = Path(private_folder, flag)
                path.write_bytes(contents)
                if flag in FILE_FLAGS:
                    variables[variable_of(flag)] = str(path)
            process = subprocess.run(
                [binary, *self.arguments, "--run-unit"],
                input=f"{heading}\n{unit}\n",
                env=variables,
                capture_output=True,
                encoding="utf-8",
            )
        if process.returncode != 0:
            raise RuntimeError(f"{FAILED} exit status {process.returncode}\n{process.stderr}")
        sys.stderr.write(process.stderr)
        return process.stdout.strip()


@dataclass(frozen=True)
class Job:
    binary: Path
    # As they were given. They suit only this machine, since they name its files.
    arguments: list[str]
    shipped: Command
    # For all executors together. 0 is no bound.
    rows_per_second: int

    def list_units(self, last_round: list[str]) -> list[str]:
        """The next round's heading and units, or nothing at the job's end."""
        process = subprocess.run(
            [self.binary, *self.arguments, "--list-units"],
            input="".join(f"{line}\n" for line in last_round),
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        if process.returncode != 0:
            sys.exit(process.returncode)
        # A series' name may hold other characters at which splitlines would cut.
        return process.stdout.split("\n")[:-1]

    def run_units(self, spark: SparkContext, heading: str, units: list[str]) -> list[str]:
        """The outcome of every unit."""
        if not units:
            return []
        tasks, command = len(units), self.shipped
        if self.rows_per_second:
            # Any number of tasks may run at once, so there are only as many as share the rate.
            # Executors may still be on their way, so a high rate gets the tasks that it needs.
            wanted = max(spark.defaultParallelism, self.rows_per_second // ROWS_PER_SECOND_OF_A_TASK)
            tasks = min(tasks, wanted, self.rows_per_second)
            command = command.with_rate(self.rows_per_second // tasks)
        shared_heading, name = spark.broadcast(heading), self.binary.name

        def run(unit: str) -> str:
            return command.run_unit(SparkFiles.get(name), shared_heading.value, unit)

        return spark.parallelize(units, tasks).map(run).collect()


def config_with_its_routes(config: Path) -> dict[str, bytes]:
    """The files of the config's off_route rules, and a config that finds them beside itself."""
    text = config.read_text(encoding="utf-8-sig")
    rules = tomllib.loads(text).get("fleet", {}).get("rules", [])
    files = {}
    for number, route in enumerate({rule["route"] for rule in rules if "route" in rule}):
        name = f"route-{number}"
        files[name] = (config.parent / route).read_bytes()
        text = re.sub(rf"""(\broute\s*=\s*)(["']){re.escape(route)}\2""", rf'\1"{name}"', text)
    return files | {"config": text.encode()}


def parse_job() -> Job:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", required=True, metavar="PATH", help="trendgate, built for the executors' system")
    parser.add_argument("job", choices=["rollup", "archive"])
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="those of the job")
    given = parser.parse_args()
    binary = shutil.which(given.binary) or shutil.which(Path(os.curdir, given.binary).absolute())
    if binary is None:
        parser.error(f"--binary {given.binary} is not a program")

    moved = argparse.ArgumentParser(prog=parser.prog, add_help=False, allow_abbrev=False)
    moved.add_argument(f"--{RATE_FLAG}", dest="rate", type=int, default=os.environ.get(variable_of(RATE_FLAG), "0"))
    for flag in FILE_FLAGS:
        moved.add_argument(f"--{flag}", dest=flag, default=os.environ.get(variable_of(flag)))
    found, other_flags = moved.parse_known_args(given.flags)
    try:
        files = {flag: Path(path).read_bytes() for flag in FILE_FLAGS if (path := getattr(found, flag))}
        if found.config:
            files |= config_with_its_routes(Path(found.config))
    except OSError as error:
        parser.error(f"cannot read {error.filename}: {error.strerror}")
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        parser.error(f"{found.config} is not TOML in UTF-8: {error}")
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(SHIPPED_VARIABLES) and not name.startswith(UNSHIPPED_VARIABLES)
    }
    shipped = Command([given.job, *other_flags], variables, files)
    # Spark ships the target of a link, under the target's name.
    return Job(Path(binary).resolve(), [given.job, *given.flags], shipped, found.rate)


def main() -> None:
    job = parse_job()
    # A wrong flag, cluster or bucket shows here, before any executor is asked for.
    lines = job.list_units([])
    settings = SparkConf().setIfMissing("spark.app.name", f"trendgate {job.arguments[0]}")
    # Spark's lines at the level INFO would bury the job's own.
    settings.setIfMissing("spark.log.level", "WARN").setIfMissing("spark.ui.showConsoleProgress", "true")
    with SparkContext(conf=settings) as spark:
        spark.addFile(str(job.binary))
        while lines:
            heading, *units = lines
            try:
                outcomes = job.run_units(spark, heading, units)
            except Py4JJavaError as error:
                sys.exit(own_words(str(error)))
            lines = job.list_units([heading, *outcomes])


def own_words(failure: str) -> str:
    """What the binary said, without the stack traces round it. Any other failure is left whole."""
    _, marker, rest = failure.partition(f"RuntimeError: {FAILED}")
    return FAILED + rest.partition("\n\n")[0] if marker else failure


if __name__ == "__main__":
    main()
