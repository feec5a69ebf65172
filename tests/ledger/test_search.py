"""Filters find the same decisions whether a page walks the heads or asks the search index."""

import random
import string
from itertools import product
from pathlib import Path

import pytest
from sqlalchemy import Pool, event, select

from advice_ledger import Ledger
from advice_ledger.store.grades import lists as listing
from advice_ledger.store.tables.search import search_texts
from tests.support.builders import a_decision, a_recommendation, an_observation

# What LIKE, tsquery or FTS5 would read as syntax, and characters of each length in UTF-8.
AWKWARD = "aAxX1 |%_/\\'\"*:&(\nÉé中😀\uffff\ufffd\U0010ffff"
A_TO_Z = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@pytest.fixture(params=[0, 1, 4], ids=["walking", "one filter by index", "all by index"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(
        listing, "_filters_to_look_up", lambda _, where, **__: [*where.by_name][: request.param]
    )


def decided(id, *, status="adopted", **advice):
    advice = {"id": f"r-{id}", **advice}
    return a_recommendation(**advice), a_decision(id=id, recommendation_id=advice["id"], status=status)


def found(ledger, **filters):
    return [each.decision_id for each in ledger.grades(**filters)]


@pytest.mark.usefixtures("either_way")
def test_a_search_finds_exactly_the_decisions_with_that_text_in_a_name(ledger):
    draw = random.Random(0)

    def some_text():
        return "".join(draw.choices(AWKWARD, k=draw.randint(1, 6)))

    names = {}
    for number in range(40):
        advice = {name: f"{number % 7}{some_text()}" for name in ("subject_id", "check_key", "source")}
        ledger.add(*decided(id := f"{number}{some_text()}", **advice))
        names[id] = [id, f"r-{id}", *advice.values()]
    ledger.regrade()
    whole = [name for each in names.values() for name in each]
    parts = [name[draw.randrange(len(name)) :][: draw.randint(1, 5)] for name in draw.sample(whole, 60)]

    for text in {
        *AWKWARD,
        *parts,
        *whole[:10],
        *(some_text() for _ in range(20)),
        "adopted",
        "ADOPTED",
        "xx",
    }:
        having = [
            id for id in names if any(text.translate(A_TO_Z) in name.translate(A_TO_Z) for name in names[id])
        ]
        assert found(ledger, search=text) == sorted(having), text


@pytest.mark.usefixtures("either_way")
def test_filters_combine_and_page(ledger):
    kinds = list(
        product(("adopted", "dismissed"), ("heat", "Heat", None), ("m", "M", "", None), ("s", "unread"))
    )
    ledger.add(*(an_observation(check_key="heat") for _ in range(3)))
    ledger.add(*(an_observation(check_key="heat", observed_at="2026-03-01", exposed=True) for _ in range(3)))
    for number, (status, check_key, source, subject_id) in enumerate(kinds):
        ledger.add(
            *decided(
                f"d{number:02}", status=status, check_key=check_key, source=source, subject_id=subject_id
            )
        )
    ledger.regrade()
    everything = ledger.grades()

    for status, check_key, source, verdict in product(
        (None, "dismissed"), (None, "heat"), (None, "m", ""), (None, "not-holding")
    ):
        wanted = [
            each.decision_id
            for each, kind in zip(everything, kinds, strict=True)
            if all(
                asked in (None, has)
                for asked, has in zip(
                    (verdict, status, check_key, source), (each.grade.verdict, *kind), strict=False
                )
            )
        ]
        filters = {"status": status, "check_key": check_key, "source": source, "verdict": verdict}
        assert wanted
        assert found(ledger, **filters) == found(ledger, search="R-D", **filters) == wanted
        assert found(ledger, limit=1, **filters) == wanted[:1]
        assert found(ledger, after=wanted[0], limit=2, search="d", **filters) == wanted[1:3]


@pytest.mark.usefixtures("either_way")
def test_a_search_follows_corrections_and_retractions(ledger):
    ledger.add(*decided("d1", source="old-model"), *decided("d2", source="old-model"))
    ledger.regrade()

    ledger.correct(a_recommendation(id="r-d1", source="new-model"), reason="typo")
    ledger.correct(a_decision(id="d1", recommendation_id="r-d1", status="dismissed"), reason="typo")
    ledger.retract("decision", "d2", reason="wrong")

    assert found(ledger, search="new-") == found(ledger, source="new-model") == ["d1"]
    assert found(ledger, status="dismissed") == ["d1"]
    assert found(ledger, search="old-") == found(ledger, source="old-model") == []


@pytest.mark.usefixtures("either_way")
def test_a_restored_ledger_can_be_searched(ledger):
    with Ledger.open() as original:
        original.add(*decided("d1", subject_id="pump-7"), *decided("d2"))
        original.regrade()
        original.export("export")

    ledger.restore("export")

    assert found(ledger, search="PUMP") == ["d1"]


@pytest.mark.usefixtures("either_way")
def test_a_ledger_in_a_schema_of_its_own_can_be_searched(postgres_url):
    with Ledger.open(postgres_url, schema="Advice log") as ledger:
        ledger.add(*decided("d1", subject_id="pump-7"), *decided("d2"))
        ledger.regrade()

        assert found(ledger, search="pump") == ["d1"]


def test_erasing_a_subject_takes_its_search_texts(ledger, engine):
    ledger.add(*decided("d1", subject_id="zq-person"), *decided("d2"))

    ledger.erase("zq-person", reason="asked")

    with engine.connect() as connection:
        assert connection.scalars(select(search_texts.c.decision_id)).all() == ["d2"]


@pytest.fixture
def _sqlite_that_keeps_deleted_bytes():
    """As most builds do, though not Debian's."""

    def turn_off(connection, _):
        connection.execute("PRAGMA secure_delete = OFF")

    event.listen(Pool, "connect", turn_off)
    yield
    event.remove(Pool, "connect", turn_off)


@pytest.mark.usefixtures("_sqlite_that_keeps_deleted_bytes")
def test_no_trigram_of_an_erased_subject_stays_in_a_sqlite_file():
    def holds_it():
        return "中文名".encode()[1:] in Path("advice-ledger.db").read_bytes()

    with Ledger.open() as ledger:
        ledger.add(*decided("d1", subject_id="中文名"), *decided("d2"))
        for number in range(60):
            ledger.add(*decided(f"c{number}", subject_id="s" * 100))
            ledger.regrade()
    assert holds_it()

    with Ledger.open() as ledger:
        ledger.erase("中文名", reason="asked")

    assert not holds_it()


@pytest.mark.usefixtures("either_way")
def test_a_search_for_one_character_that_starts_many_different_names(ledger):
    names = {f"d{number:03}": f"王{chr(0x4E00 + number)}" for number in range(100)}
    ledger.add(*decided("a"), *(each for id, name in names.items() for each in decided(id, subject_id=name)))
    ledger.regrade()

    assert found(ledger, search="王") == found(ledger, search="王", status="adopted") == list(names)


@pytest.fixture
def crowded(ledger):
    """Decisions alike, and after them all one that differs in every way."""
    for start in range(0, 2000, 500):
        ledger.add(*(each for n in range(start, start + 500) for each in decided(f"d{n:04}", source="model")))
    ledger.add(*decided("late", status="dismissed", subject_id="kiln", check_key="heat", source="pilot"))
    for day, state, count in (
        ("2026-01-01", "good", 30),
        ("2026-01-01", "bad", 3),
        ("2026-03-01", "bad", 30),
    ):
        reading = an_observation(
            subject_id="kiln", check_key="heat", observed_at=day, state=state, exposed=True
        )
        ledger.add(*[reading] * count)
    ledger.regrade()
    return ledger


@pytest.mark.parametrize("url", ["sqlite", "postgresql"], indirect=True)
def test_a_rare_match_is_found_without_reading_every_decision(crowded, engine):
    verdict = crowded.grades(subject_id="kiln")[0].grade.verdict
    rare = [
        {"search": "kiln"},
        {"search": "K"},
        {"source": "pilot"},
        {"check_key": "heat"},
        {"status": "dismissed"},
        {"verdict": verdict},
        {"finding": "worsened"},
        {"search": "r-", "verdict": verdict},
        {"search": "r-", "source": "pilot"},
        {"finding": "worsened", "verdict": verdict},
    ]
    with engine.connect() as connection:
        work = rows_read if engine.dialect.name == "postgresql" else steps_taken
        ledger = crowded.within(connection)
        # No index serves this one.
        full_scan = work(connection, lambda: ledger.grades(stale=True, limit=5))

        for filters in rare:
            assert found(ledger, limit=5, **filters) == ["late"]
            assert work(connection, lambda: ledger.grades(limit=5, **filters)) < full_scan / 4, filters  # noqa: B023


def rows_read(connection, action):
    query = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname ~ '^ledger_'"
    connection.exec_driver_sql("ANALYZE")
    before = connection.exec_driver_sql(query).scalar_one()
    action()
    return connection.exec_driver_sql(query).scalar_one() - before


def steps_taken(connection, action):
    steps = []
    connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 10)
    action()
    return len(steps)
