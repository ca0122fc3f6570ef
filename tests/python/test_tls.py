"""Certificates as the usual recipes for Cassandra make them, shown by OpenSSL in front of the local node."""

import shlex
import ssl
import subprocess

import pytest
from cluster import BINARY, PORT, Keyspace
from relay import relay

VERSIONS = [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")

    def openssl(arguments):
        subprocess.run(["openssl", *shlex.split(arguments)], cwd=folder, check=True, capture_output=True)

    key = "-newkey rsa:2048 -nodes"
    for name, common in [("ca", "root"), ("forged-ca", "root"), ("own", "127.0.0.1")]:
        openssl(f"req -x509 {key} -subj /CN={common} -keyout {name}.key -out {name}.pem")
    (folder / "plain.cnf").write_text("basicConstraints=CA:FALSE")
    (folder / "named.cnf").write_text("subjectAltName=DNS:elsewhere.test")
    for name, common, signer, flags in [
        ("first-version", "127.0.0.1", "ca", ""),
        ("common-name", "127.0.0.1", "ca", "-extfile plain.cnf"),
        ("words", "Cassandra Node", "ca", ""),
        ("other-name", "127.0.0.1", "ca", "-extfile named.cnf"),
        ("forged", "127.0.0.1", "forged-ca", ""),
        ("forged-common-name", "127.0.0.1", "forged-ca", "-extfile plain.cnf"),
        ("expired", "127.0.0.1", "ca", "-days -1"),
    ]:
        openssl(f"req {key} -subj '/CN={common}' -keyout {name}.key -out {name}.csr")
        openssl(f"x509 -req -in {name}.csr -CA {signer}.pem -CAkey {signer}.key -out {name}.pem {flags}")
    return folder


@pytest.fixture(scope="module")
def keyspace():
    keyspace = Keyspace()
    keyspace.run("init")
    return keyspace


def connect(folder, keyspace, node, flags, version=ssl.TLSVersion.TLSv1_3):
    """What a job says on failing, or None."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.maximum_version = version
    tls.load_cert_chain(folder / f"{node}.pem", folder / f"{node}.key")
    if "--tls-cert" in flags:
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_verify_locations(folder / "ca.pem")
    with relay(PORT, tls=tls) as port:
        place = f"--nodes 127.0.0.1:{port} --translate 127.0.0.1=127.0.0.1:{port} --keyspace {keyspace.name}"
        command = [BINARY, "rollup", *shlex.split(f"{place} {flags}")]
        job = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
    return job.stderr if job.returncode else None


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("node", "flags"),
    [
        ("first-version", "--tls-ca ca.pem"),
        ("common-name", "--tls-ca ca.pem"),
        ("own", "--tls-ca own.pem"),
        ("words", "--tls-ca ca.pem --tls-name 'Cassandra Node' --tls-cert words.pem --tls-key words.key"),
    ],
)
def test_a_trusted_certificate_is_taken(folder, keyspace, node, flags, version):
    assert connect(folder, keyspace, node, flags, version) is None


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("words", "Cassandra Node"),
        ("other-name", "--tls-name"),
        ("forged", "not trusted"),
        ("forged-common-name", "not trusted"),
        ("own", "not trusted"),
        ("expired", "has expired"),
    ],
)
def test_any_other_is_refused_for_its_cause(folder, keyspace, node, words):
    assert words in connect(folder, keyspace, node, "--tls-ca ca.pem")
