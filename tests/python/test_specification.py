"""Schemathesis finds no server error, and no answer that departs from the OpenAPI document."""

import subprocess
import sys
from pathlib import Path

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
]


def test_answers_follow_the_document(api, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{api}/openapi.json", "--seed", "1"]
    command += ["--checks", ",".join(CHECKS), "--max-examples", "40", "--phases", "examples,coverage,fuzzing"]
    # A live stream never ends.
    command += ["--exclude-path-regex", "/stream$"]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == 0
