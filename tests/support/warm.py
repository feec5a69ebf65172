"""Python processes that start at once: each is forked from a server that has already imported the package.

They are real processes, with their own folder, environment and streams. A test of what is imported, or of how the
interpreter exits, needs `subprocess` instead.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = [
    "alembic.command",
    "anyio._backends._asyncio",
    "numpy",
    "psycopg",
    "rich.table",
    "scipy.stats",
    "sqlalchemy.dialects.postgresql.psycopg",
]
# Stands in for `python` in a shell. It imports as little as it can.
CLIENT = """#!{python} -IS
import json, os, socket, sys
line = socket.socket(socket.AF_UNIX)
line.connect({address!r})
socket.send_fds(line, [b"."], [0, 1, 2])
line.sendall(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]).encode() + b"\\n")
answer = line.makefile().read().split()
sys.exit(int(answer[1]) if answer[1:] else 137)
"""


@cache
def python():
    """Start the server, and return the path of a program that takes `-c CODE` or `-m MODULE`, like `python`."""
    folder = tempfile.TemporaryDirectory(prefix="ledger-warm-")
    address, client = f"{folder.name}/socket", Path(folder.name, "python")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, "-m", __name__, address], cwd=ROOT, **pipes)
    atexit.register(folder.cleanup)
    atexit.register(server.kill)
    assert server.stdout.readline() == b"ready\n"
    client.write_text(CLIENT.format(python=sys.executable, address=address))
    client.chmod(0o755)
    return client


class Process:
    """Like `subprocess.Popen([sys.executable, *arguments], stdin=PIPE, stdout=PIPE, text=True, cwd=ROOT)`."""

    def __init__(self, *arguments):
        (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(str(python().with_name("socket")))
            socket.send_fds(line, [b"."], [its_input, its_output, 2])
            line.sendall(json.dumps([[*map(str, arguments)], str(ROOT), dict(os.environ)]).encode() + b"\n")
            self._answers = line.makefile()
        os.close(its_input)
        os.close(its_output)
        self.stdin, self.stdout = os.fdopen(our_output, "w"), os.fdopen(our_input)
        self.pid, self.returncode = int(self._answers.readline()), None

    def kill(self):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def wait(self):
        if self.returncode is None:
            with self._answers:
                self.returncode = int(self._answers.read() or -signal.SIGKILL)
        return self.returncode


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = request_queue_size = 100


class _Child(socketserver.StreamRequestHandler):
    def handle(self):
        for number, stream in enumerate(socket.recv_fds(self.request, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        arguments, folder, environment = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        sys.path[0] = folder
        self.wfile.write(b"%d\n" % os.getpid())
        status = _run(*arguments)
        sys.stdout.flush()
        sys.stderr.flush()
        self.wfile.write(b"%d\n" % status)


def _run(flag, target, *arguments):
    sys.argv = [target, *arguments]
    try:
        if flag == "-m":
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        else:
            main = sys.modules["__main__"] = type(sys)("__main__")
            exec(target, vars(main))
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _serve(address):
    gc.disable()
    import advice_ledger

    ours = [each.name for each in pkgutil.walk_packages(advice_ledger.__path__, "advice_ledger.")]
    for name in [*LIBRARIES, *ours]:
        if not name.startswith(("advice_ledger.__main__", "advice_ledger.mcp", "advice_ledger.files.plots")):
            import_module(name)
    _use_once()
    gc.freeze()
    gc.enable()
    with _Server(address, _Child) as server:
        print("ready", flush=True)
        threading.Thread(target=_end_with_the_tests, daemon=True).start()
        server.serve_forever()


def _use_once():
    """Whatever is loaded or compiled on first use, each process would load or compile again."""
    from advice_ledger import Ledger
    from tests.faults import writer
    from tests.support import compiled

    compiled.share()
    with Ledger.open("sqlite://") as ledger:
        for write in (*writer.BATCH_WRITES.values(), writer.propose, writer.refresh):
            write(ledger, 1)
    del sys.modules[writer.__name__]  # which is also run as a program


def _end_with_the_tests():
    os.read(os.dup(0), 1)
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
