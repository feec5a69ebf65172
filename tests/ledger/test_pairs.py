import math
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from advice_ledger import InvalidValueError, JudgmentPair, compute_divergence, measure_calibration

START = datetime(2026, 3, 1, tzinfo=UTC)
WORDS = ["keep", "keep", "keep", "drop", "Keep", " ", "", None]
NAMES = ["a", "B", "", "\uff5e", "\U0001f600", "unknown", None]


def day(number):
    return START + timedelta(days=number)


def a_pair(**fields):
    return JudgmentPair(**{"engine_judgment": "keep", "human_judgment": "keep", "confidence": 0.9} | fields)


def a_confidence(draw):
    edge = draw.choice([draw.randint(0, count) / count for count in (3, 7, 10, 100)])
    near = [edge, edge, math.nextafter(edge, 0), math.nextafter(edge, 1)]
    return draw.choice([*near, draw.random(), round(draw.random(), 4), None])


def fill_at_random(ledger, draw):
    """Add awkward pairs, retract and correct some, and return those that stand, in id order."""
    pairs = [
        JudgmentPair(
            id=f"{draw.choice('aZé')}{number}",
            engine_judgment=draw.choice(WORDS),
            human_judgment=draw.choice(WORDS),
            later_outcome=draw.choice(WORDS),
            group=draw.choice(NAMES),
            source=draw.choice(NAMES[-3:]),
            confidence=a_confidence(draw),
            judged_at=draw.choice([None, *map(day, range(6))]),
            auto_accepted=draw.random() < 0.15,
            resolution="could_not_confirm" if draw.random() < 0.05 else None,
            metadata={"team": draw.choice(NAMES)},
        )
        for number in range(400)
    ]
    ledger.add(*pairs)
    for index in range(8):
        ledger.retract("pair", pairs.pop().id, reason="a mistake")
        pairs[index] = replace(pairs[index], engine_judgment="mended", confidence=0.57)
        ledger.correct(pairs[index], reason="a mistake")
    return sorted(pairs, key=lambda pair: pair.id)


def some_filters(draw):
    choices = {"since": day(1), "until": day(4), "source": "\U0001f600", "group": draw.choice(["", "B"])}
    return {name: value for name, value in choices.items() if draw.random() < 0.2}


def passing(pairs, since=None, until=None, **equal):
    return [
        pair
        for pair in pairs
        if all(getattr(pair, name) == value for name, value in equal.items())
        and (since is None or (pair.judged_at and pair.judged_at >= since))
        and (until is None or (pair.judged_at and pair.judged_at < until))
    ]


def as_sample(pair, label):
    """The documented reading of a pair as a sample."""
    truth = pair.later_outcome if label == "outcome" else pair.human_judgment
    if not truth:
        status = "assumed" if pair.auto_accepted and label == "agreement" else "proposed"
    else:
        status = "verified" if truth == pair.engine_judgment else "rejected"
    return {
        "source": pair.source,
        "field": "unknown" if pair.group is None else pair.group,
        "status": status,
        "resolution": pair.resolution,
        "auto_accepted": pair.auto_accepted,
        "reviewed_at": pair.judged_at,
        "candidates": [{"id": "engine", "confidence": pair.confidence}] if pair.engine_judgment else [],
    }


def test_divergence_equals_the_pure_function_on_the_pairs_that_stand(ledger):
    draw = random.Random(1)
    pairs = fill_at_random(ledger, draw)
    groupings = ["group", "source", "id", "engine_judgment", "metadata.team", lambda pair: pair.id[0]]

    for group_by in groupings * 4:
        settings, filters = (
            {"group_by": group_by, "example_limit": draw.choice([0, 2, 10**30])},
            some_filters(draw),
        )

        assert ledger.divergence(settings, **filters) == compute_divergence(
            passing(pairs, **filters), settings
        )


def test_examples_are_the_first_of_each_group_however_many_groups_there_are(ledger):
    pairs = [
        a_pair(id=f"p{number:03}", human_judgment="drop", group=f"g{number % 120}") for number in range(400)
    ]
    ledger.add(*reversed(pairs))

    assert ledger.divergence({"example_limit": 2}) == compute_divergence(pairs, {"example_limit": 2})


@pytest.mark.parametrize("label", ["agreement", "outcome"])
def test_calibration_equals_the_pure_function_on_the_pairs_that_stand(ledger, label):
    draw = random.Random(label)
    pairs = fill_at_random(ledger, draw)

    for bin_count in [1, 3, 7, 10, 100] * 3:
        filters = some_filters(draw)
        settings = {
            "bin_count": bin_count,
            "binning": draw.choice(["equal-width", "equal-width", "equal-count"]),
            "include_auto_accepted": draw.random() < 0.5,
            "window_days": draw.choice([None, None, 0, 2.5, 1e9]),
            "now": day(4),
            "target_accuracy": 0.2,
            "min_bin_samples": 2,
        }
        expected = measure_calibration(
            [as_sample(each, label) for each in passing(pairs, **filters)], settings
        )

        found = ledger.calibration(settings, label=label, **filters).to_dict()

        assert {key: found[key] for key in expected.to_dict()} == expected.to_dict()


@pytest.mark.parametrize("bin_count", [100, 1000])
def test_the_database_puts_a_confidence_on_an_edge_in_the_bin_that_starts_there(ledger, bin_count):
    ledger.add(*(a_pair(confidence=number / 100) for number in range(100)))

    bins = ledger.calibration({"bin_count": bin_count}).overall.bins

    assert [each.lower_bound for each in bins if each.sample_count] == [number / 100 for number in range(100)]


def test_an_empty_ledger_gives_refusals_not_errors(ledger):
    assert ledger.divergence() == compute_divergence([])
    assert ledger.calibration({"binning": "equal-count"}).overall.shortfall.code == "top_bin_empty"


def test_an_outcome_filled_in_later_counts_the_pair_once(ledger):
    ledger.add(a_pair(id="p", human_judgment="drop"))
    ledger.fill_in("p", later_outcome="keep")

    overall = ledger.divergence().overall

    assert (overall.total_pairs, overall.calibration.engine_right, len(overall.examples)) == (1, 1, 1)
    assert ledger.calibration(label="outcome").overall.correct_count == 1


def test_calibration_says_why_each_pair_was_skipped(ledger):
    faults = {
        "could_not_confirm": {"resolution": "could_not_confirm", "confidence": None},
        "auto_accepted": {"auto_accepted": True},
        "outside_window": {"judged_at": datetime.now(UTC) - timedelta(days=8)},
        "no_engine_judgment": {"engine_judgment": ""},
        "no_confidence": {"confidence": None},
        "no_human_judgment": {"human_judgment": None},
    }
    recent = {"judged_at": datetime.now(UTC) - timedelta(days=6)}
    ledger.add(a_pair(confidence=0, **recent), *(a_pair(**recent | fault) for fault in faults.values()))

    result = ledger.calibration({"window_days": 7})

    assert (result.sample_count, result.skipped) == (1, dict.fromkeys(faults, 1))


@pytest.mark.parametrize(
    ("agreements", "disagreements", "favoured"),
    [
        ((0, 200), (20, 40), "disagreements"),
        ((150, 200), (4, 40), "agreements"),
        ((100, 200), (22, 40), None),
        ((2, 5), (2, 3), None),
        ((0, 0), (5, 40), None),
    ],
)
def test_outcomes_that_favour_one_side_get_a_warning(ledger, agreements, disagreements, favoured):
    for human, (settled, total) in {"keep": agreements, "drop": disagreements}.items():
        ledger.add(*(a_pair(human_judgment=human, later_outcome=human * (n < settled)) for n in range(total)))

    result = ledger.calibration(label="outcome")

    sides = result.outcome_coverage.agreements, result.outcome_coverage.disagreements
    assert [(side.with_outcome, side.pairs) for side in sides] == [agreements, disagreements]
    uneven = [each.message for each in result.warnings if each.code == "outcome_coverage_differs"]
    assert [f"favours {favoured}" in each for each in uneven] == [True] * bool(favoured)
    assert ledger.calibration().outcome_coverage == result.outcome_coverage
    assert "outcome_coverage_differs" not in [each.code for each in ledger.calibration().warnings]


def test_reports_see_a_callers_uncommitted_pairs(ledger, engine):
    with engine.connect() as connection:
        inside = ledger.within(connection)
        inside.add(a_pair(metadata={"team": "x"}))

        assert inside.divergence({"group_by": "metadata.team"}).groups[0].group == "x"
        assert (inside.calibration().sample_count, ledger.calibration().sample_count) == (1, 0)


def test_a_mistaken_filter_or_label_is_an_error_that_names_it(ledger):
    mistakes = {
        "has no time zone": {"since": "2026-03-01T10:00:00"},
        "must be later than since": {"since": day(2), "until": day(1)},
        "did you mean 'source'": {"sorce": "a"},
        "group contains a NUL": {"group": "a\0"},
        "label must be 'agreement' or 'outcome'": {"label": "human"},
    }
    for message, arguments in mistakes.items():
        with pytest.raises(InvalidValueError, match=message):
            ledger.calibration(**arguments)
