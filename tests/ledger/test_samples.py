from collections import Counter

import pytest
from sqlalchemy import select

from advice_ledger import ConflictError, InvalidValueError, JudgmentPair, NotFoundError
from advice_ledger.store.tables.reviews import leases, reviews, waiting_pairs
from advice_ledger.store.tables.samples import draws, frames, pool, redraws


def log_calls(ledger, count, *, source="v1", start=0):
    ids = [f"{source}-{number:03}" for number in range(start, start + count)]
    ledger.add(*(JudgmentPair(id=id_, engine_judgment="yes", source=source, group="g") for id_ in ids))
    return ids


def whole_queue(ledger, page_size):
    ids, after = [], None
    while True:
        page = ledger.reviews.queue(after=after, limit=page_size)
        ids += [item.id for item in page.items]
        if not (after := page.next):
            return ids


@pytest.mark.parametrize("page_size", [1, 4, 50])
def test_drawn_pairs_come_first_in_the_queue_and_nothing_comes_twice(ledger, page_size):
    everything = log_calls(ledger, 10) + log_calls(ledger, 5, source="v2")

    first = ledger.reviews.sample(4, source="v1", seed=1)
    second = ledger.reviews.sample(3, seed=1)

    rest = [id_ for id_ in everything if id_ not in first + second]
    assert whole_queue(ledger, page_size) == second + first + rest
    assert all(id_.startswith("v1") for id_ in first)


def test_a_sample_records_its_chance_and_counts_what_still_waits(ledger):
    log_calls(ledger, 20)
    ledger.add(JudgmentPair(id="judged", engine_judgment="yes", human_judgment="no", source="v1"))

    drawn = ledger.acting_as("ops").reviews.sample(5, seed=7, name="march")
    ledger.correct(JudgmentPair(id=drawn[0], engine_judgment="yes", human_judgment="yes"), reason="reviewed")

    (sample,) = ledger.reviews.samples()
    assert (sample.name, sample.size, sample.drawn_from, sample.chance) == ("march", 5, 20, 0.25)
    assert (sample.waiting, sample.seed, sample.recorded_by) == (4, 7, "ops")
    assert ledger.reviews.sample_of(drawn[3]) == sample
    assert ledger.reviews.sample_of("judged") is None


def test_a_seed_draws_the_same_pairs_on_every_database_and_after_a_restore(ledger, tmp_path, new_ledger):
    log_calls(ledger, 30)
    drawn = ledger.reviews.sample(5, seed=3)
    ledger.export(tmp_path / "export")

    with new_ledger() as restored, new_ledger() as other:
        restored.restore(tmp_path / "export")
        log_calls(other, 30)

        assert other.reviews.sample(5, seed=3) == drawn
        assert restored.reviews.samples() == ledger.reviews.samples()
        assert whole_queue(restored, 50)[:5] == drawn


def test_an_erased_pair_leaves_no_trace_in_its_sample(ledger, tmp_path):
    ledger.gate.save_threshold("judge", truth="human")
    rulings = [
        ledger.gate.propose("judge", f"case-{n}", "yes", confidence=0.9, source="v1") for n in range(3)
    ]
    ledger.reviews.sample(3)

    ledger.erase("case-0", reason="asked")
    ledger.export(tmp_path / "export")

    assert (ledger.reviews.samples()[0].waiting, ledger.accuracy().overall.calls) == (2, 2)
    assert [each for each in (tmp_path / "export").iterdir() if rulings[0].id in each.read_text()] == []


def test_an_erasure_reaches_every_sample_and_review_table_and_spares_the_rest(ledger, engine):
    def named():
        columns = [each.c.pair_id for each in (pool, draws, frames, redraws)]
        columns += [reviews.c.item_id, leases.c.item_id, waiting_pairs.c.id]
        with engine.connect() as connection:
            return {each.table.name: set(connection.scalars(select(each))) for each in columns}

    ledger.gate.save_threshold("judge", truth="human")
    ids = {
        ledger.gate.propose("judge", case, call, 0.9, source=source, metadata={"case_id": case}).id: case
        for case in ("erased", "kept")
        for source, call in (("old", "yes"), ("new", "no"))
    }
    ledger.compare("old", "new", on="metadata.case_id", queue=2)
    ledger.reviews.sample(4)
    for id_ in ids:
        ledger.reviews.submit("pair", id_, "note", revision=1, note="private")
        ledger.reviews.lease("pair", id_, desk=id_)
    before = named()
    assert all({ids[each] for each in found} == {"erased", "kept"} for found in before.values())

    ledger.erase("erased", reason="asked")

    assert named() == {
        table: {each for each in found if ids[each] == "kept"} for table, found in before.items()
    }


def test_samples_never_overlap_and_the_last_takes_what_is_left(ledger):
    everything = log_calls(ledger, 10)

    drawn = Counter(id_ for _ in range(3) for id_ in ledger.reviews.sample(4))

    assert drawn == Counter(everything)
    assert [(each.name, each.size) for each in ledger.reviews.samples()] == [
        ("sample-3", 2),
        ("sample-2", 4),
        ("sample-1", 4),
    ]


def test_a_sample_that_cannot_be_drawn_says_why_and_leaves_nothing(ledger):
    log_calls(ledger, 3)
    ledger.reviews.sample(1, name="taken")

    with pytest.raises(NotFoundError, match="no pair of the source 'v9' waits"):
        ledger.reviews.sample(5, source="v9")
    with pytest.raises(ConflictError, match="already a sample named 'taken'"):
        ledger.reviews.sample(1, name="taken")
    with pytest.raises(InvalidValueError, match="size must be from 1"):
        ledger.reviews.sample(0)
    assert len(ledger.reviews.samples()) == 1
