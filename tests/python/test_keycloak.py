"""A real Keycloak's tokens, through a rotation of its keys and its outage."""

import base64
import contextlib
import hmac
import json
import os
import shutil
import signal
import subprocess
import time

import pytest
import requests
from cluster import eventually, free_port, printed_by

PASSWORD = "only-for-this-test"


def client(name, audience, **attributes):
    mappers = {
        "audience": {"included.custom.audience": audience},
        "group-membership": {"claim.name": "groups", "full.path": "false"},
    }
    return {
        "clientId": name,
        "publicClient": True,
        "directAccessGrantsEnabled": True,
        "attributes": attributes,
        "protocolMappers": [
            {
                "name": kind,
                "protocol": "openid-connect",
                "protocolMapper": f"oidc-{kind}-mapper",
                "config": settings | {"access.token.claim": "true"},
            }
            for kind, settings in mappers.items()
        ],
    }


def user(name, groups):
    profile = {"firstName": name, "lastName": name, "email": f"{name}@example.com", "emailVerified": True}
    login = [{"type": "password", "value": PASSWORD}]
    return profile | {"username": name, "enabled": True, "groups": groups, "credentials": login}


REALM = {
    "realm": "acme",
    "enabled": True,
    "accessTokenLifespan": 1800,
    "groups": [{"name": "hq-facilities"}],
    "users": [user("manager", ["hq-facilities"]), user("visitor", [])],
    "clients": [
        client("page", "trendgate"),
        client("other", "payroll"),
        client("brief", "trendgate", **{"access.token.lifespan": "1"}),
    ],
}


class Keycloak:
    def __init__(self, process, url):
        self.process, self.url = process, url

    def token(self, client="page", username="manager", realm="acme"):
        form = {"grant_type": "password", "client_id": client, "username": username, "password": PASSWORD}
        answer = requests.post(f"{self.url}/realms/{realm}/protocol/openid-connect/token", form, timeout=120)
        return answer.json()["access_token"]

    def admin(self, method, path, body=None):
        login = {"Authorization": f"Bearer {self.token('admin-cli', 'admin', 'master')}"}
        answer = requests.request(method, f"{self.url}/admin/realms{path}", json=body, headers=login, timeout=120)
        answer.raise_for_status()
        return answer

    def is_up(self):
        assert self.process.poll() is None
        with contextlib.suppress(requests.RequestException, KeyError):
            return self.token("admin-cli", "admin", "master")

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


@pytest.fixture
def keycloak(tmp_path):
    home = shutil.copytree(printed_by("keycloak"), tmp_path / "keycloak")
    port = free_port()
    variables = {
        "JAVA_HOME": printed_by("conda", "openjdk=25") + "/lib/jvm",
        "JAVA_OPTS_APPEND": "-XX:TieredStopAtLevel=1",
        "KC_BOOTSTRAP_ADMIN_USERNAME": "admin",
        "KC_BOOTSTRAP_ADMIN_PASSWORD": PASSWORD,
    }
    command = [home / "bin/kc.sh", "start-dev", "--http-host=127.0.0.1", f"--http-port={port}", "--db=dev-mem"]
    with subprocess.Popen(command, env=os.environ | variables, start_new_session=True) as process:
        server = Keycloak(process, f"http://127.0.0.1:{port}")
        try:
            eventually("Keycloak's start", server.is_up)
            server.admin("POST", "", REALM)
            yield server
        finally:
            server.kill()


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def forgeries(token, other, public_key):
    """The token's claims with no signature, with another token's, and signed with the public key as a secret."""
    header, claims, _ = token.split(".")
    stated = json.loads(base64.urlsafe_b64decode(header + "=="))
    unsigned, shared = (f"{encoded(json.dumps(stated | {'alg': alg}).encode())}.{claims}" for alg in ("none", "HS256"))
    der = base64.b64decode(public_key)
    pem = b"-----BEGIN PUBLIC KEY-----\n" + base64.encodebytes(der) + b"-----END PUBLIC KEY-----\n"
    with_secrets = [f"{shared}.{encoded(hmac.digest(secret, shared.encode(), 'sha256'))}" for secret in (der, pem)]
    return [f"{unsigned}.", f"{header}.{claims}.{other.split('.')[2]}", *with_secrets]


def test_its_tokens_work_through_a_rotation_and_an_outage(keycloak, serve, tmp_path):
    issuer = f"{keycloak.url}/realms/acme"
    (tmp_path / "rows.csv").write_text("site,point_id,ts,value\nHQ,p,2026-10-27,1\nDepot,p,2026-10-27,2\n")
    (tmp_path / "secret").write_text("s" * 32)
    (tmp_path / "config.toml").write_text(
        f'[tokens]\nsecret_file = "secret"\n[oidc]\nissuer = "{issuer}"\naudience = "trendgate"\n'
        '[[oidc.grants]]\nclaim = "groups"\nvalue = "hq-facilities"\nsites = ["HQ"]\n'
    )
    with serve([["load", "readings", tmp_path / "rows.csv"]], ["--config", tmp_path / "config.toml"], False) as url:

        def sites(token):
            answer = requests.get(f"{url}/v1/sites", headers={"Authorization": f"Bearer {token}"}, timeout=60)
            return answer.json().get("sites", answer.status_code)

        first, brief, visitor = keycloak.token(), keycloak.token("brief"), keycloak.token(username="visitor")
        assert (sites(first), sites(visitor)) == (["HQ"], 403)
        time.sleep(2)
        public_key = requests.get(issuer, timeout=60).json()["public_key"]
        for bad in [brief, keycloak.token("other"), *forgeries(first, visitor, public_key)]:
            assert sites(bad) == 401

        kind = "org.keycloak.keys.KeyProvider"
        old = keycloak.admin("GET", f"/acme/components?type={kind}&name=rsa-generated").json()[0]
        newer = {"name": "newer", "providerId": "rsa-generated", "providerType": kind, "config": {"priority": ["200"]}}
        keycloak.admin("POST", "/acme/components", newer | {"parentId": old["parentId"]})
        keycloak.admin("DELETE", f"/acme/components/{old['id']}")
        second, unseen = keycloak.token(), keycloak.token()
        assert second.split(".")[0] != first.split(".")[0]
        eventually("the new key", lambda: sites(second) == ["HQ"])
        assert sites(first) == 401

        keycloak.kill()
        # The old key's token makes the service ask the issuer again.
        for _ in range(12):
            time.sleep(1)
            assert (sites(first), sites(second)) == (401, ["HQ"])
        assert sites(unseen) == ["HQ"]
