"""Searching and filtering the list of grades."""

# ruff: noqa: RUF001

import random
from itertools import product
from pathlib import Path

import pytest
from sqlalchemy import Pool, event, text

from advice_ledger import Ledger
from tests.support.builders import a_decision, a_recommendation, an_observation

# What LIKE, GLOB or a regular expression would read as syntax, and characters of each length in UTF-8.
AWKWARD = "aAxX1 |%_/\\'\"*:&(?[]^$.-\nÉé中😀\ufffd\U0010ffff"


def decided(id, *, status="adopted", **advice):
    advice = {"id": f"r-{id}", **advice}
    return a_recommendation(**advice), a_decision(id=id, recommendation_id=advice["id"], status=status)


def found(ledger, **filters):
    return [each.decision_id for each in ledger.grades(**filters)]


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

    for words in {
        *AWKWARD,
        *parts,
        *whole[:10],
        *(some_text() for _ in range(20)),
        "adopted",
        "ADOPTED",
        "xx",
    }:
        having = [
            id for id in names if all(word in " ".join(names[id]).lower() for word in words.lower().split())
        ]
        assert found(ledger, search=words) == sorted(having), words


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


def test_a_search_follows_corrections_and_retractions(ledger):
    ledger.add(*decided("d1", source="old-model"), *decided("d2", source="old-model"))
    ledger.regrade()

    ledger.correct(a_recommendation(id="r-d1", source="new-model"), reason="typo")
    ledger.correct(a_decision(id="d1", recommendation_id="r-d1", status="dismissed"), reason="typo")
    ledger.retract("decision", "d2", reason="wrong")

    assert found(ledger, search="new-") == found(ledger, source="new-model") == ["d1"]
    assert found(ledger, status="dismissed") == ["d1"]
    assert found(ledger, search="old-") == found(ledger, source="old-model") == []


def test_a_restored_ledger_can_be_searched(ledger, new_ledger):
    with new_ledger() as original:
        original.add(*decided("d1", subject_id="pump-7"), *decided("d2"))
        original.regrade()
        original.export("export")

    ledger.restore("export")

    assert found(ledger, search="PUMP") == ["d1"]


def test_a_ledger_in_a_schema_of_its_own_can_be_searched(postgres_url):
    with Ledger.open(postgres_url, schema="Advice log") as ledger:
        ledger.add(*decided("d1", subject_id="pump-7"), *decided("d2"))
        ledger.regrade()

        assert found(ledger, search="pump") == ["d1"]


@pytest.fixture
def _sqlite_that_keeps_deleted_bytes():
    """As most builds do, though not Debian's."""

    def turn_off(connection, _):
        connection.execute("PRAGMA secure_delete = OFF")

    event.listen(Pool, "connect", turn_off)
    yield
    event.remove(Pool, "connect", turn_off)


@pytest.mark.usefixtures("_sqlite_that_keeps_deleted_bytes")
def test_no_trace_of_an_erased_subject_stays_in_a_sqlite_file():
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


def test_a_search_for_one_character_that_starts_many_different_names(ledger):
    names = {f"d{number:03}": f"王{chr(0x4E00 + number)}" for number in range(100)}
    ledger.add(*decided("a"), *(each for id, name in names.items() for each in decided(id, subject_id=name)))
    ledger.regrade()

    assert found(ledger, search="王") == found(ledger, search="王", status="adopted") == list(names)


@pytest.mark.parametrize(
    ("search", "stored"),
    [
        ("ölpumpe", "ÖLPUMPE"),
        ("НАСОС", "насос"),
        ("ΟΔΟΣ", "οδος"),
        ("οδοσ", "ΟΔΟΣ"),
        ("istanbul", "İstanbul"),
        ("IŞIK", "ışık"),
        ("STRASSE", "Straße"),
        ("straße", "STRASSE"),
        ("o\u0308l", "Öl"),
        ("öl", "O\u0308l"),
        ("SCHLOSSSTRASSE", "Schlossstraße"),
        ("l'eau", "L’eau"),
        ("DON’T", "don't"),
    ],
)
def test_a_search_ignores_case_in_any_script(ledger, search, stored):
    ledger.add(*decided("d1", subject_id=stored), *decided("d2", text=f"See {stored}."), *decided(stored))
    ledger.add(*decided("other", subject_id="älpumpe"))
    ledger.regrade()

    assert set(found(ledger, search=search)) == {"d1", "d2", stored}


def test_every_word_must_be_somewhere_in_the_names_or_the_advice(ledger):
    ledger.add(
        *decided("d1", subject_id="pump-42", text="Mend the leak"), *decided("d2", subject_id="pump-42")
    )
    ledger.regrade()

    assert found(ledger, search="leak pump-42") == found(ledger, search=" D1\xa0mend ") == ["d1"]
    assert found(ledger, search="pump-42 ") == found(ledger, search=" ") == ["d1", "d2"]
    assert found(ledger, search="leak d2") == []
    assert ledger.grade_counts(search="LEAK").graded == 1
    assert found(ledger, search=" ".join(chr(0x100 + number) for number in range(170))) == []


def test_postgresql_asks_pg_trgm_for_a_rare_word(postgres_url):
    with Ledger.open(postgres_url) as ledger:
        ledger.add(
            *(each for n in range(1000) for each in decided(f"d{n}", text="Replace the bearing " * 20))
        )
        ledger.regrade()
        with ledger._context.database.reading() as connection:
            connection.exec_driver_sql(
                "SELECT gin_clean_pending_list('ledger_recommendations_search'); ANALYZE"
            )

            assert found(ledger.within(connection), search="turbine") == []
            assert connection.scalar(
                text("SELECT pg_stat_get_xact_numscans('ledger_recommendations_search'::regclass)")
            )
