import json
import os
import subprocess
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from fleetmem import Fleetmem

DIST = Path(__file__).parents[3] / "dist"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The built command, serving a temporary home on a free port."""
    for name in [name for name in os.environ if name.startswith("FLEETMEM_")]:
        del os.environ[name]
    command = ["node", DIST / "cli.cjs", "--home", tmp_path_factory.mktemp("home"), "--json"]
    token = json.loads(subprocess.check_output([*command, "token", "create", "--agent", "py"]))["token"]
    with subprocess.Popen([*command, "serve", "--api", "127.0.0.1:0"], stdout=subprocess.PIPE) as process:
        try:
            yield SimpleNamespace(url=json.loads(process.stdout.readline())["api"], token=token, dist=DIST)
        finally:
            process.terminate()


@pytest.fixture
def client(server):
    with Fleetmem(server.url, server.token, workspace=uuid.uuid4().hex, session="run-1") as opened:
        yield opened
