"""Finding a real PostgreSQL for the tests and benchmarks, and scratch databases on it."""

import atexit
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psycopg
from psycopg import sql
from sqlalchemy import make_url, text

# PostgreSQL refuses to run as root.
SERVER_USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def rows_read(connection, table):
    """How many of a table's rows the connection's transaction has read so far."""
    query = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = :table"
    return connection.scalar(text(query), {"table": table})


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_binaries():
    """Return the folder of `initdb`: from ADVICE_LEDGER_TEST_PG_BIN, the usual places or PATH."""
    if chosen := os.environ.get("ADVICE_LEDGER_TEST_PG_BIN"):
        return Path(chosen)
    installed = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])
    )
    found = installed[-1] if installed else shutil.which("initdb")
    return Path(found).resolve().parent if found else None


class Cluster:
    """A throwaway server on loopback, in a time zone and a collation that catch careless code."""

    def __init__(self, binaries, **settings):
        self.binaries = binaries
        self.folder = Path(tempfile.mkdtemp(prefix="ledger-pg-"))
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        if SERVER_USER:
            shutil.chown(self.folder, SERVER_USER)
        locale = ["--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        self._run("initdb", "-U", "postgres", "--auth=trust", "--encoding=UTF8", "--no-sync", *locale)
        own = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        with (self.folder / "data" / "postgresql.conf").open("a") as conf:
            for name, value in (own | {"timezone": "Pacific/Chatham"} | settings).items():
                conf.write(f"{name} = '{value}'\n")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", str(self.folder / "log"))

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [str(self.binaries / program), "-D", str(self.folder / "data"), *arguments]
        environment = os.environ | {"HOME": str(self.folder)}
        done = subprocess.run(
            command,
            env=environment,
            user=SERVER_USER,
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")


@contextmanager
def find_server(**settings):
    """Yield the URL of a server whose user may create databases, or `None`. `settings` are for a local one."""
    if url := os.environ.get("ADVICE_LEDGER_TEST_URL"):
        yield plain_url(url)
    elif _docker_answers():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:17", driver=None) as container:
            yield container.get_connection_url()
    elif binaries := find_binaries():
        with Cluster(binaries, **settings) as cluster:
            yield cluster.url
    else:
        yield None


@contextmanager
def scratch_database(server_url, *, template_url=None):
    """Yield the URL of a new database, and drop it afterwards."""
    name = f"ledger_test_{uuid.uuid4().hex}"
    template = make_url(template_url).database if template_url else "template0"
    _admin(server_url).execute(
        sql.SQL("CREATE DATABASE {} TEMPLATE {} STRATEGY file_copy").format(
            sql.Identifier(name), sql.Identifier(template)
        )
    )
    try:
        yield plain_url(server_url, database=name)
    finally:
        _admin(server_url).execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))


@cache
def _admin(server_url):
    """Connecting twice for each database would cost half as much again as making it."""
    connection = psycopg.connect(server_url, autocommit=True)
    atexit.register(connection.close)
    return connection


def plain_url(url, **changes):
    """Return a URL that both libpq and the ledger accept."""
    return make_url(url).set(drivername="postgresql", **changes).render_as_string(hide_password=False)


def _docker_answers():
    if shutil.which("docker") is None:
        return False
    try:
        return (
            subprocess.run(["docker", "info"], capture_output=True, timeout=10, check=False).returncode == 0
        )
    except subprocess.TimeoutExpired:
        return False
