"""A throwaway MariaDB server, as a sync's source."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError

from tests.support.missing import missing
from tests.support.postgres import SERVER_USER, free_port

# Berlin's rules, which need no time zone files. The clocks go back at 01:00 UTC on 25 October 2026.
ZONE = "CET-1CEST,M3.5.0,M10.5.0/3"
_SMALL = ["--innodb-buffer-pool-size=16M", "--innodb-log-file-size=8M", "--innodb-flush-method=nosync"]


@contextmanager
def server():
    """Yield the URL of a server on loopback, whose clock is not in UTC."""
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    install, program = (shutil.which(name, path=path) for name in ("mariadb-install-db", "mariadbd"))
    if not (install and program):
        missing("MariaDB: install mariadb-server")
    with tempfile.TemporaryDirectory(prefix="ledger-mariadb-") as folder:
        if SERVER_USER:
            shutil.chown(folder, SERVER_USER)
        options = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", *_SMALL]
        how = {"user": SERVER_USER, "cwd": folder, "env": {"PATH": path, "TZ": ZONE}}
        first = [install, *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(first, capture_output=True, check=True, **how)
        port, log = free_port(), Path(folder, "log")
        options += [
            f"--port={port}",
            "--bind-address=127.0.0.1",
            f"--socket={folder}/socket",
            f"--log-error={log}",
        ]
        with subprocess.Popen([program, *options], stderr=subprocess.DEVNULL, **how) as process:
            try:
                _wait_for(url := f"mysql+pymysql://root@127.0.0.1:{port}", process, log)
                yield url
            finally:
                process.kill()


def new_database(server_url):
    with create_engine(server_url, poolclass=NullPool).connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {(name := f'source_{uuid.uuid4().hex}')}")
    return f"{server_url}/{name}"


def _wait_for(url, process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        try:
            create_engine(url, poolclass=NullPool).connect().close()
        except OperationalError:
            time.sleep(0.05)
        else:
            return
    raise RuntimeError(f"MariaDB did not start: {log.read_text()}")
