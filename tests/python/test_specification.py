"""Schemathesis finds no server error, and no answer that departs from the OpenAPI document."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
]
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
FILE_TYPES = ["text/csv", "application/x-ndjson", "application/vnd.apache.parquet", WORKBOOK]


def document_with_files(api):
    """The document lists only JSON answers, so that generated clients are typed. A `format` gives a file."""
    with urlopen(f"{api}/openapi.json") as answer:
        document = json.load(answer)
    for read in (item["get"] for item in document["paths"].values()):
        if any(parameter["name"] == "format" for parameter in read.get("parameters", [])):
            read["responses"]["200"]["content"].update({media_type: {} for media_type in FILE_TYPES})
    return document


def test_answers_follow_the_document(api, tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(document_with_files(api)))
    command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json", "--url", api, "--seed", "1"]
    command += ["--checks", ",".join(CHECKS), "--max-examples", "40", "--phases", "examples,coverage,fuzzing"]
    # A live stream never ends, and a form is routed as the GET beside it.
    command += ["--exclude-path-regex", "/stream$", "--exclude-tag", "forms"]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == 0
