"""A real Gitea on loopback, with the users lead, bot and visitor."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2

PASSWORD = "only-for-tests"
SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
[indexer]
ISSUE_INDEXER_TYPE = db
[webhook]
ALLOWED_HOST_LIST = loopback
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass
class Gitea:
    url: str
    lead: httpx2.Client  # at the API's root, with every right
    bot_token: str  # with the scopes that the manual asks for


@contextmanager
def running_gitea(program):
    """It refuses to run as root, and `nobody` may not reach pytest's folders or the checkout."""
    with tempfile.TemporaryDirectory(prefix="gitea-") as home, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        settings = Path(home, "app.ini")
        settings.write_text(SETTINGS.format(port=port))
        how = {"cwd": home, "env": {"HOME": home, "PATH": os.environ["PATH"]}, "text": True}
        if os.geteuid() == 0:
            program = shutil.copy(program, home)
            how |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
            for path in (home, settings):
                shutil.chown(path, "nobody", "nogroup")
        command = [program, "--work-path", home, "--config", settings]
        subprocess.run([*command, "migrate"], check=True, **how)
        add_lead = f"admin user create --admin --username lead --email lead@example.com --password {PASSWORD}"
        subprocess.run([*command, *add_lead.split()], check=True, **how)
        with subprocess.Popen([*command, "web"], **how) as server:
            try:
                yield _with_users(f"http://127.0.0.1:{port}", server)
            finally:
                server.kill()


def _with_users(url, server):
    lead = httpx2.Client(
        base_url=f"{url}/api/v1", timeout=60, event_hooks={"response": [httpx2.Response.raise_for_status]}
    )
    deadline = time.monotonic() + 120
    while True:
        assert server.poll() is None and time.monotonic() < deadline, "Gitea did not start."
        with suppress(httpx2.TransportError):
            lead.get("version")
            break
        time.sleep(0.1)

    def token(user, *scopes):
        wanted = {"name": "tests", "scopes": scopes}
        return lead.post(f"users/{user}/tokens", json=wanted, auth=(user, PASSWORD)).json()["sha1"]

    lead.headers["Authorization"] = f"token {token('lead', 'all')}"
    for name in ("bot", "visitor"):
        user = {"username": name, "email": f"{name}@example.com", "password": PASSWORD, "must_change_password": False}
        lead.post("admin/users", json=user)
    return Gitea(url, lead, token("bot", "write:issue", "read:organization"))
