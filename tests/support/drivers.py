"""An application on each driver, behind one synchronous face, so that one suite can try them all."""

import asyncio
import inspect
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sqlalchemy import create_engine, make_url, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from advice_ledger import AsyncLedger, Ledger
from tests.support.compiled import SHARED

SYNC = ["postgresql+psycopg", "postgresql+psycopg2", "sqlite+pysqlite"]
ASYNC = ["postgresql+asyncpg", "postgresql+psycopg_async", "sqlite+aiosqlite"]
DJANGO = ["postgresql+django", "sqlite+django"]
DRIVERS = [*SYNC, *ASYNC, *DJANGO]
ON_POSTGRESQL = [driver for driver in DRIVERS if driver.startswith("postgresql")]


class Application:
    """`ledger` is opened on the application's engine. `begin` gives a transaction of the application's."""

    def __init__(self, url, *, engine_options, **ledger_options):
        self.engine = create_engine(url, **SHARED, **engine_options)
        self.ledger = Ledger.open(self.engine, **ledger_options)
        self._open = []

    def begin(self, *, session=True):
        self._open.append(Transaction(self, Session(self.engine) if session else self.engine.connect()))
        return self._open[-1]

    def finish(self, result):
        return result

    def connections_in_use(self):
        return self.engine.pool.checkedout()

    def close(self):
        for transaction in self._open:
            transaction.end("close")
        self.finish(self.engine.dispose())


class AsyncApplication(Application):
    def __init__(self, url, *, engine_options, **ledger_options):
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.engine = create_async_engine(url, **SHARED, **engine_options)
        self.unawaited = AsyncLedger.open(self.engine, **ledger_options)
        self.ledger = Finishing(self.unawaited, self)
        self._open = []

    def begin(self, *, session=True):
        caller = AsyncSession(self.engine) if session else self.finish(self.engine.connect().start())
        self._open.append(Transaction(self, caller))
        return self._open[-1]

    def finish(self, result):
        if inspect.iscoroutine(result):
            return asyncio.run_coroutine_threadsafe(result, self.loop).result(60)
        return Finishing(result, self) if type(result).__name__.startswith("AsyncLedger") else result

    def close(self):
        try:
            super().close()
        finally:
            self.loop.call_soon_threadsafe(self.loop.stop)
            self._thread.join()
            self.loop.close()


class Finishing:
    """An `AsyncLedger`, or a part of one, whose calls are awaited on the application's loop."""

    def __init__(self, unawaited, application):
        self.unawaited, self._finish = unawaited, application.finish

    def __getattr__(self, name):
        found = getattr(self.unawaited, name)
        if not callable(found):
            return self._finish(found)
        return lambda *arguments, **keywords: self._finish(found(*arguments, **keywords))


class Transaction:
    def __init__(self, application, caller):
        self._finish, self.caller = application.finish, caller
        self.ledger = application.ledger.within(caller)

    def execute(self, statement):
        result = self._finish(self.caller.execute(text(statement)))
        return result.scalar() if statement.startswith(("SELECT", "SHOW")) else None

    def end(self, how):
        self._finish(getattr(self.caller, how)())
        if how != "close":
            self.end("close")


class DjangoApplication(Application):
    def __init__(self, url, *, engine_options, **ledger_options):
        import django
        from django.conf import settings

        if not settings.configured:
            settings.configure(USE_TZ=True)
            django.setup()
        self.autocommit = engine_options.get("isolation_level") == "AUTOCOMMIT"
        self.settings = django_settings(url)
        self.ledger = Ledger.open(url.set(drivername=url.get_backend_name()), **ledger_options)
        self._open = []

    def begin(self, *, session=True):
        self._open.append(DjangoTransaction(self))
        return self._open[-1]

    def close(self):
        for transaction in self._open:
            transaction.end("close")
        self.ledger.close()


def django_settings(url):
    if url.get_backend_name() == "sqlite":
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": url.database}
    login = {"HOST": url.host, "PORT": url.port, "USER": url.username, "PASSWORD": url.password}
    return {"ENGINE": "django.db.backends.postgresql", "NAME": url.database, **login}


class DjangoTransaction:
    def __init__(self, application):
        from django.db import connections, transaction
        from django.db.utils import ConnectionHandler

        self.caller = ConnectionHandler({"default": dict(application.settings)})["default"]
        self.caller.inc_thread_sharing()
        self.caller.alias = f"db{uuid.uuid4().hex}"
        connections[self.caller.alias] = self.caller
        self._atomic = None if application.autocommit else transaction.atomic(self.caller.alias)
        if self._atomic:
            self._atomic.__enter__()
        self.ledger = application.ledger.within(self.caller)

    def execute(self, statement):
        with self.caller.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchone()[0] if cursor.description else None

    def end(self, how):
        atomic, self._atomic = self._atomic, None
        if atomic:
            atomic.__exit__(None if how == "commit" else Exception, None, None)
        self.caller.close()


@contextmanager
def application_on(driver, url, *, engine_options=None, **ledger_options):
    kind = DjangoApplication if driver in DJANGO else AsyncApplication if driver in ASYNC else Application
    application = kind(
        make_url(url).set(drivername=driver), engine_options=engine_options or {}, **ledger_options
    )
    try:
        yield application
    finally:
        application.close()


@contextmanager
def meanwhile(work, *arguments):
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(work, *arguments)
