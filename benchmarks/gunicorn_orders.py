"""The manual's FastAPI application under `gunicorn --preload`: every order has its advice, and no other exists.

python -m benchmarks.gunicorn_orders [--requests 5000] [--driver asyncpg]
"""

import argparse
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from advice_ledger import Ledger
from tests.support import postgres

PAGE = Path(__file__).resolve().parents[1] / "docs" / "how-to" / "use-with-fastapi.md"
WORKERS, CLIENTS = 4, 50
# So that the workers inherit an open connection.
USE_BEFORE_THE_FORK = "\nimport asyncio\nasyncio.run(ledger.erasures())\n"


@contextmanager
def serving(url):
    """Yield the port of the page's application."""
    program = re.search(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1]
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        Path(folder, "shop.py").write_text(program + USE_BEFORE_THE_FORK, encoding="utf-8")
        flags = f"--preload --workers {WORKERS} --worker-class asgi --no-control-socket --log-level warning"
        command = [sys.executable, "-m", "gunicorn", *flags.split(), "--bind", f"fd://{listener.fileno()}"]
        with subprocess.Popen(
            [*command, "shop:app"],
            cwd=folder,
            env=os.environ | {"DATABASE_URL": url},
            pass_fds=[listener.fileno()],
        ) as server:
            try:
                yield listener.getsockname()[1]
            finally:
                server.terminate()


def order(port, number):
    """Every fifth is out of stock."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as client:
        client.request("POST", f"/orders/{number}?customer=c{number % 7}&quantity={1 if number % 5 else 99}")
        return client.getresponse().status


def run(url, driver, requests):
    with Ledger.open(url) as ledger, psycopg.connect(url) as connection:
        ledger.upgrade()
        connection.execute("CREATE TABLE orders (id text PRIMARY KEY)")
    theirs = make_url(url).set(drivername=f"postgresql+{driver}").render_as_string(hide_password=False)
    with serving(theirs) as port, ThreadPoolExecutor(CLIENTS) as clients:
        started = time.perf_counter()
        statuses = list(clients.map(lambda number: order(port, number), range(requests)))
        seconds = time.perf_counter() - started
    with psycopg.connect(url) as connection:
        orders, advice = (
            sorted(int(id) for (id,) in connection.execute(f"SELECT id FROM {table}"))
            for table in ("orders", "ledger_recommendations")
        )
    print(f"{requests:,} requests in {seconds:.0f} s: {dict(Counter(statuses))}")
    print(f"{len(orders):,} orders, {len(advice):,} recommendations")
    expected = [200 if number % 5 else 409 for number in range(requests)]
    return statuses == expected and orders == advice == [number for number in range(requests) if number % 5]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--driver", choices=["asyncpg", "psycopg"], default="asyncpg")
    options = parser.parse_args()
    with postgres.find_server() as server, postgres.scratch_database(server) as url:
        if not run(url, options.driver, options.requests):
            sys.exit("the answers, the orders and the advice do not agree")


if __name__ == "__main__":
    main()
