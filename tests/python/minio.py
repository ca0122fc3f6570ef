"""A real S3 server on loopback, and DuckDB as an independent reader of it."""

import contextlib
import json
import os
import subprocess
import uuid
from pathlib import Path

import requests
from cluster import eventually, free_port, printed_by
from pyarrow.fs import S3FileSystem

USER = "archivist"


class Minio:
    def __init__(self):
        self.programs = Path(printed_by("minio"), "bin")
        self.address = f"127.0.0.1:{free_port()}"
        self.secret = f"secret{uuid.uuid4().hex}"
        self.variables = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": self.secret,
        }

    def is_ready(self):
        with contextlib.suppress(requests.ConnectionError):
            return requests.get(f"http://{self.address}/minio/health/cluster", timeout=60).ok

    def new_bucket(self):
        """Returns its URL."""
        name = uuid.uuid4().hex
        place = {"endpoint_override": self.address, "scheme": "http", "region": "us-east-1"}
        S3FileSystem(access_key=USER, secret_key=self.secret, allow_bucket_creation=True, **place).create_dir(name)
        return f"s3://{name}"

    def duckdb(self, query):
        """Each row as a tuple."""
        login = (
            "SET autoinstall_known_extensions = false; LOAD httpfs; SET TimeZone = 'UTC';"
            f"SET s3_endpoint = '{self.address}'; SET s3_use_ssl = false; SET s3_url_style = 'path';"
            f"SET s3_access_key_id = '{USER}'; SET s3_secret_access_key = '{self.secret}';"
        )
        # conda-forge builds the extension itself, so it lacks DuckDB's signature.
        command = [self.programs / "duckdb", "-unsigned", "-json", "-bail"]
        output = subprocess.check_output(command, input=login + query, text=True)
        return [tuple(row.values()) for row in json.loads(output)]


@contextlib.contextmanager
def running_minio(folder):
    minio = Minio()
    settings = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": minio.secret}
    settings |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    command = [minio.programs / "minio", "server", "--quiet", "--address", minio.address]
    command += ["--certs-dir", folder / "certs", folder / "data"]
    with subprocess.Popen(command, env=os.environ | settings) as server:
        minio.process = server
        try:
            eventually("MinIO's start", minio.is_ready)
            yield minio
        finally:
            server.kill()
