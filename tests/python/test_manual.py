"""Every command of the README and `docs/` works as it is written, page by page."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
import requests
from cluster import BINARY, PORT, ROOT, Keyspace, eventually, printed_by

from spark import QUICK_START

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOT_RUN = {
    "curl ": "tests/api/manual.rs runs it",
    "npm --prefix examples/": "tests/browser runs it",
    "docker ": "it needs a Docker engine",
    "scripts/": "it is running this test",
    "cargo test ": "scripts/test runs those tests",
    "cargo install ": "tests/install does so, in the debug profile",
    "cargo fuzz ": "it takes ten minutes",
    "export AWS_": "the test's MinIO has credentials of its own",
}
# Commands that go on until they are stopped, and what they say once they work.
SERVERS = {" serve": "Listening on", " demo": "Listening on", " --follow": " partitions and "}
FILES = {
    "meters.csv": "Zeit;Heizung;Licht\n01.03.2026 00:00;10,5;1\n13.03.2026 00:15;11,5;2\n",
    "buses.csv": "Bus No,timestamp,latitude,longitude\n7,2026-03-01 08:00,47.3,8.5\n7,2026-03-01 08:01,47.31,8.5\n",
    "vehicles.csv": "device_id,depot\n7,North\n",
    "trendgate.toml": "",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line.split(" # ")[0].strip() for line in lines if line and not line.startswith(tuple(NOT_RUN))]


def prepare(page, folder, keyspace):
    """What the page takes its reader to have."""
    shown = {"points.csv": "csv", "main.ts": "ts"}
    for name, text in (FILES | {name: "".join(blocks(page, kind)) for name, kind in shown.items()}).items():
        (folder / name).write_text(text)
    (folder / "trendgate").symlink_to(BINARY)
    (folder / "spark").symlink_to(ROOT / "spark")
    keyspace.run("init")
    # The sample goes only into empty tables.
    if not any("load sample" in command for command in commands(page)):
        keyspace.run("load", "readings", folder / "meters.csv", "--site", "HQ")
    if page.name == "forgetting.md":
        keyspace.run("archive", folder / "lake")
    if "iot.samples" in page.read_text():
        keyspace.cql(blocks(ROOT / "docs/own-tables.md", "sql")[0].replace("iot.", "KS."))
        for row in range(64):
            hour, values = row // 4 * 3_600_000, "sensor, hour, shard, at, celsius"
            at = hour + row % 4 * 1_100_000
            keyspace.cql(f"INSERT INTO KS.samples ({values}) VALUES ('s1', {hour}, {row % 4}, {at}, 1)")


def run_until(command, words, **options):
    log = options["cwd"] / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True, **options
        ) as server,
    ):
        try:
            eventually(command, lambda: words in log.read_text() or server.poll() is not None)
            if url := re.search(r"Listening on (\S+)", log.read_text()):
                certificate = options["cwd"] / "cert.pem" if url[1].startswith("https") else True
                eventually(command, lambda: requests.get(f"{url[1]}/readyz", timeout=60, verify=certificate).ok)
            assert server.poll() is None, f"{command}\n{log.read_text()}"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands(page, minio, tmp_path):
    keyspace = Keyspace().create()
    prepare(page, tmp_path, keyspace)
    python = printed_by("python", ROOT / "tests/python/spark-requirements.txt")
    variables = minio.variables | {
        "PATH": f"{tmp_path}:{Path(python).parent}:{os.environ['PATH']}",
        "JAVA_TOOL_OPTIONS": QUICK_START,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "TRENDGATE_NODES": f"127.0.0.1:{PORT}",
        "TRENDGATE_KEYSPACE": keyspace.name,
        "TRENDGATE_LISTEN": "127.0.0.1:0",
    }
    # The places that the manual makes up, and those of this test.
    places = {
        r"10\.0\.0\.\d:9042": f"127.0.0.1:{PORT}",
        "--keyspace telemetry": f"--keyspace {keyspace.name}",
        r"iot\.": f"{keyspace.name}.",
        "/srv/lake": "lake",
        "s3://lake": minio.new_bucket(),
        r"spark://spark\.internal:7077": "'local[1]' --conf spark.ui.enabled=false",
        "target/release/trendgate|cargo run --profile quick --": "trendgate",
    }
    options = {"shell": True, "cwd": tmp_path, "env": variables}
    for command in commands(page):
        for made_up, own in places.items():
            command = re.sub(made_up, own, command)
        assert not re.search(r"\d+\.\d+\.\d+\.\d+|\.internal", command.replace("127.0.0.1", "")), command
        if words := next((words for sign, words in SERVERS.items() if sign in command), None):
            run_until(command, words, **options)
        else:
            process = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
            assert process.returncode == 0, f"{command}\n{process.stdout}{process.stderr}"


def test_promql_examples(api):
    queries = re.findall(r"^\| [^|`]+ \| `(.+)` \|$", (ROOT / "docs/grafana.md").read_text(), re.MULTILINE)
    assert len(queries) >= 8
    for query in queries:
        # Grafana fills in its interval, and asks for a variable's series.
        query = re.sub(r"label_values\((.*), \w+\)", r"\1", query.replace("$__interval", "1h"))
        assert requests.post(f"{api}/api/v1/query", {"query": query}, timeout=120).json()["status"] == "success"


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                    page.name,
                    anchor,
                )
