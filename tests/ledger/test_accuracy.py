import csv
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from scipy.stats import binomtest, fisher_exact

from advice_ledger import InvalidValueError, JudgmentPair, NotFoundError
from advice_ledger.gate import Evidence
from tests.support.shared import DATA, needs_shared

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def make_calls(count, *, source="v1", seed=0, **fields):
    """Return unlabelled pairs, least confident first, and the truth of each. Confidence is honest."""
    draw = random.Random(seed)
    pairs, truths = [], {}
    for number in range(count):
        confidence = round(0.4 + 0.6 * number / count, 4)
        pairs.append(
            JudgmentPair(
                id=f"{source}-{number:04}",
                source=source,
                engine_judgment="yes",
                confidence=confidence,
                **fields,
            )
        )
        truths[pairs[-1].id] = "yes" if draw.random() < confidence else "no"
    return pairs, truths


def labelled(pairs, truths):
    return [replace(pair, human_judgment=truths[pair.id]) for pair in pairs]


def label(ledger, ids, truths):
    ledger.add(
        *(replace(ledger.revisions("pair", id_)[-1].record, human_judgment=truths[id_]) for id_ in ids)
    )


def share_right(truths):
    return sum(truth == "yes" for truth in truths.values()) / len(truths)


def codes(result):
    return [each.code for each in result.warnings]


def a_pair(source, case, engine, human=None, **fields):
    return JudgmentPair(
        source=source, engine_judgment=engine, human_judgment=human, metadata={"case_id": case}, **fields
    )


def test_with_every_call_labelled_it_is_the_plain_share_with_wilsons_interval(ledger):
    pairs, truths = make_calls(80)
    ledger.add(*labelled(pairs, truths), JudgmentPair(id="wrong", engine_judgment="a", human_judgment="b"))
    ledger.add(JudgmentPair(id="no-call", human_judgment="yes"))
    ledger.retract("pair", "wrong", reason="a mistake")

    found = ledger.accuracy().overall

    assert (found.calls, found.reach, found.warnings) == (80, "all_labelled", ())
    assert found.accuracy == pytest.approx(share_right(truths))
    assert found.interval == pytest.approx(binomtest(found.correct, 80).proportion_ci(method="wilson"))


def test_labels_on_the_least_confident_calls_describe_only_those_until_a_sample_is_reviewed(ledger):
    pairs, truths = make_calls(400)
    ledger.add(*labelled(pairs[:100], truths), *pairs[100:])

    before = ledger.accuracy().overall

    assert (before.accuracy, before.covered, before.reach) == (before.correct / 100, 100, "partial")
    assert "only the 100 labelled calls" in before.warnings[0].message
    assert (
        codes(before) == codes(ledger.calibration()) == codes(ledger.divergence()) == ["labelled_calls_only"]
    )

    label(ledger, ledger.reviews.sample(60, seed=1), truths)
    after = ledger.accuracy().overall

    assert (after.covered, after.reach, after.warnings) == (400, "random", ())
    assert before.interval[1] < share_right(truths)
    assert after.interval[0] < share_right(truths) < after.interval[1]
    assert f"gives {after.accuracy:.1%}" in ledger.calibration().warnings[0].message


def test_labels_picked_by_hand_after_a_sample_do_not_move_its_estimate(ledger):
    pairs, truths = make_calls(300)
    ledger.add(*pairs)
    drawn = ledger.reviews.sample(50, seed=2)
    label(ledger, drawn, truths)
    before = ledger.accuracy().overall
    assert ledger.calibration().warnings == ledger.divergence().warnings == before.warnings == ()

    label(ledger, [id_ for id_ in truths if truths[id_] == "no" and id_ not in drawn][:30], truths)

    assert ledger.accuracy().overall.interval == before.interval


def test_sources_that_were_sampled_at_different_rates_are_weighted_by_their_calls(ledger):
    for source, count, truth in (("big", 180, "yes"), ("small", 20, "no")):
        ledger.add(
            *(JudgmentPair(id=f"{source}{n}", source=source, engine_judgment="yes") for n in range(count))
        )
        drawn = ledger.reviews.sample(10, source=source, seed=1)
        label(ledger, drawn, dict.fromkeys(drawn, truth))

    found = ledger.accuracy()

    assert (found.overall.accuracy, found.overall.labelled, found.group_by) == (0.9, 20, "source")
    assert [(each.group, each.accuracy) for each in found.groups] == [("big", 1), ("small", 0)]
    assert found.overall.interval[0] < 0.7, "ten right of ten are no certainty"


def test_calls_logged_after_a_sample_and_a_sample_half_reviewed_are_each_named(ledger):
    pairs, truths = make_calls(100)
    ledger.add(*pairs)
    label(ledger, ledger.reviews.sample(40, seed=1)[:20], truths)
    ledger.add(*(replace(pair, id=f"later-{pair.id}") for pair in pairs))

    found = ledger.accuracy().overall

    assert (found.calls, found.covered) == (200, 100)
    assert codes(found) == ["some_calls_not_covered", "labels_pending"]


@pytest.mark.parametrize(
    ("picks", "expected"),
    [
        (lambda n, pair: n % 4 == 0, None),
        (lambda n, pair: not 40 <= n < 260, "their confidences"),
        (lambda n, pair: pair.engine_judgment == "no", "the engine's judgments"),
        (lambda n, pair: pair.group == "g0", "their groups"),
    ],
)
def test_labels_that_no_sample_drew_speak_for_the_rest_only_if_they_look_like_them(ledger, picks, expected):
    pairs, truths = make_calls(300)
    pairs = [
        replace(pair, engine_judgment="yes" if n % 5 else "no", group=f"g{n % 3}")
        for n, pair in enumerate(pairs)
    ]
    ledger.add(*(labelled([pair], truths)[0] if picks(n, pair) else pair for n, pair in enumerate(pairs)))

    found = ledger.accuracy().overall

    assert found.reach == ("partial" if expected else "assumed")
    assert [f"in {expected}" in each.message for each in found.warnings] == [True] * bool(expected)


def test_outcomes_that_cover_only_disagreements_describe_only_those(ledger):
    pairs, truths = make_calls(200)
    pairs = [replace(pair, confidence=None) for pair in labelled(pairs, truths)]
    ledger.add(
        *(replace(pair, later_outcome="no" if pair.human_judgment == "no" else None) for pair in pairs)
    )

    assert "their agreement with people" in ledger.accuracy(label="outcome").warnings[0].message


def test_a_gates_audits_speak_for_the_acts_that_nobody_saw(ledger, engine, monkeypatch):
    def decide(number, *, held):
        support = 0.1 if held else 0.9
        evidence = Evidence(n=30, density=0.5, density_cutoff=0.08, degree=14, agreement=0.8, support=support)
        return gate.decide("parts", f"e{number}", "worn", evidence, source="v1", confidence=0.9)

    monkeypatch.setattr("advice_ledger.ledger.gate.proposals.chance", random.Random(1).random)
    with engine.begin() as connection:
        gate = ledger.within(connection).gate
        gate.save_policy("parts", "test(worn) ; act(order)")
        gate.set_settings("parts", {"audit_rate": 0.2})
        for number in range(100, 160):
            gate.review(
                decide(number, held=number % 4 == 0).id, later_outcome="order" if number % 4 else "wait"
            )
        assert gate.learn("parts", 0.2).certified
        since = datetime.now(UTC)
        for number in range(100):
            ruling = decide(number, held=number < 20)
            if ruling.pair_id:
                gate.review(ruling.id, human_judgment="wait" if number < 20 and number % 2 else "order")
            elif number % 10 == 0:  # a complaint, which is no random label
                gate.review(ruling.id, later_outcome="wait")

    found = ledger.accuracy(group_by="metadata.gate", since=since)

    assert (found.overall.calls, found.overall.accuracy, found.overall.reach) == (100, 0.9, "random")
    assert [(each.group, each.calls, each.accuracy) for each in found.groups] == [
        ("act", 80, 1),
        ("hold", 20, 0.5),
    ]
    assert ledger.accuracy(label="outcome", since=since).overall.reach == "partial"
    for unweighted in (ledger.calibration(since=since), ledger.divergence(since=since)):
        assert "gives 90.0%" in unweighted.warnings[0].message


@pytest.mark.parametrize(
    ("every", "expected"),
    [
        ("day", {"2026-02-28": 1, "2026-03-01": 1, "2026-03-02": 1, "2026-03-08": 1, "2026-03-09": 1}),
        ("week", {"2026-02-23": 2, "2026-03-02": 2, "2026-03-09": 1}),
        ("month", {"2026-02": 1, "2026-03": 4}),
    ],
)
def test_all_three_analyses_cut_periods_alike_in_utc(ledger, every, expected):
    moments = [
        MONDAY + timedelta(days=days, microseconds=-early)
        for days, early in ((-1, 1), (0, 1), (0, 0), (7, 1), (7, 0))
    ]
    ledger.add(
        *(
            a_pair("v1", n, "a", "ab"[n % 2], judged_at=at, confidence=0.5)
            for n, at in enumerate([*moments, None])
        )
    )

    for result in (
        ledger.accuracy(every=every),
        ledger.calibration(every=every),
        ledger.divergence(every=every),
    ):
        assert {each.period: each.count for each in result.trend.points} == expected
        assert [each.period for each in result.groups] == list(expected)
        assert codes(result) == ["undated_pairs"]
    by_function = ledger.divergence({"group_by": lambda pair: pair.source}, every=every)
    assert by_function == ledger.divergence(group_by="source", every=every)
    assert {each.series for each in by_function.trend.points} == {"v1"}


def test_a_review_does_not_move_an_undated_call_away_from_those_logged_with_it(ledger):
    pairs, truths = make_calls(200)
    ledger.add(*pairs)
    ledger.add(*(replace(pair, judged_at="2999-01-01T00:00:00Z") for pair in labelled(pairs[:40], truths)))

    (period,) = ledger.accuracy(every="month").groups

    assert (period.calls, codes(period)) == (200, ["labelled_calls_only"])
    assert codes(ledger.calibration(since="2020-01-01")) == ["labelled_calls_only"]


@pytest.mark.parametrize("key", ["team", 'a "b".c[0]\\', "é%:x"])
def test_any_metadata_key_and_any_value_can_name_a_group(ledger, key):
    values = ["x", "", 3, "3", 0.1, 1e-7, True, [1, "é"], {"b": 1, "a": None}, None]
    ledger.add(
        *(
            JudgmentPair(engine_judgment="a", human_judgment="b", confidence=1, metadata={key: each})
            for each in values
        )
    )
    names, field = ["", "0.1", "1e-07", "3", '[1,"é"]', "true", "x", '{"a":null,"b":1}'], f"metadata.{key}"

    assert [each.group for each in ledger.accuracy(group_by=field).groups] == names
    assert [each.field for each in ledger.calibration(group_by=field).groups] == names
    assert [(each.group, len(each.examples)) for each in ledger.divergence(group_by=field).groups] == [
        (name, 1 + (name == "3")) for name in names
    ]
    assert "no_such_metadata_key" in codes(ledger.accuracy(group_by="metadata.other"))


def test_warnings_about_labels_reach_every_figure_and_name_their_source(ledger):
    ledger.add(*(a_pair("good", n, "yes", "yes", confidence=0.9) for n in range(12)))
    ledger.add(*(a_pair("odd", n, "Yes", "yes", confidence=0.9) for n in range(12)))
    spelling = ["judgments_differ_only_in_spelling"]

    assert (
        codes(ledger.accuracy())
        == codes(ledger.calibration())
        == codes(ledger.compare("good", "odd"))
        == spelling
    )
    assert [codes(each) for each in ledger.accuracy().groups] == [[], spelling]
    assert list(ledger.calibration().warnings_by_source) == ["odd"]


def test_too_many_bins_for_the_groups_are_refused_before_they_are_made(ledger):
    ledger.add(*(a_pair(f"s{n}", n, "a", "a", confidence=0.5) for n in range(200)))

    with pytest.raises(InvalidValueError, match="use at most 750"):
        ledger.calibration({"bin_count": 10_000})


@needs_shared
@pytest.mark.parametrize("labelled_on", [None, "gpt-4-turbo", "gpt-3.5-turbo", "mistral-7b-instruct"])
def test_the_judges_compare_as_published_wherever_the_label_is(ledger, labelled_on):
    with (DATA / "llm-judges" / "pairs.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    for row in rows:
        row["human_judgment"] *= labelled_on in (None, row["source"])
    ledger.add(
        *(
            a_pair(row["source"], row["case_id"], row["engine_judgment"], row["human_judgment"])
            for row in rows
        )
    )

    found = ledger.compare("gpt-4-turbo", "gpt-3.5-turbo", on="metadata.case_id")

    assert (found.only_first_right, found.only_second_right, round(found.p_value, 4)) == (42, 28, 0.1196)
    assert (found.first.correct, found.second.correct, len(found.worse), found.warnings) == (392, 378, 42, ())
    assert found.interval[0] < found.difference == pytest.approx(-0.028)


def test_labelling_only_the_disagreements_gives_the_difference_over_all_shared_cases(ledger):
    for case in range(100):
        truth = None if case >= 10 else "a" if case < 2 else "b"
        ledger.add(a_pair("old", case, "a"), a_pair("new", str(case), "b" if case < 10 else "a", truth))

    found = ledger.compare("old", "new", limit=1)

    assert (found.shared_cases, found.only_first_right, found.only_second_right) == (100, 2, 8)
    assert (found.difference, found.p_value) == pytest.approx((0.06, binomtest(2, 10).pvalue))
    assert [(each.case, each.truth, each.second_judgment) for each in found.worse] == [("0", "a", "b")]
    assert found.first.reach == "partial"


def test_a_case_with_two_labels_or_two_calls_is_left_out_and_said_to_be(ledger):
    ledger.add(a_pair("old", "disputed", "a", "a"), a_pair("new", "disputed", "b", "b"))
    ledger.add(a_pair("old", "twice", "a", "a"), a_pair("old", "twice", "b"), a_pair("new", "twice", "b"))
    ledger.add(a_pair("old", "open", "a"), a_pair("new", "open", "b"), a_pair("language", "open", "en", "en"))

    found = ledger.compare("old", "new")

    assert (found.labelled_cases, found.unlabelled_disagreements, found.p_value) == (0, 2, None)
    assert codes(found) == ["cases_repeated", "labels_conflict"]


def test_with_no_shared_cases_the_two_accuracies_are_compared_and_it_says_so(ledger):
    ledger.add(*(a_pair("old", n, "a", "ab"[n < 20]) for n in range(50)))
    ledger.add(*(a_pair("new", -n, "a", "ab"[n < 6]) for n in range(1, 51)))

    found = ledger.compare("old", "new")

    assert (found.paired, found.only_first_right, codes(found)) == (False, None, ["no_shared_cases"])
    assert (found.difference, found.p_value) == pytest.approx((0.3, fisher_exact([[30, 20], [45, 5]]).pvalue))
    assert 0 < found.interval[0] < 0.3 < found.interval[1]


def test_mistakes_are_named_and_an_empty_ledger_is_no_error(ledger):
    assert (ledger.accuracy(every="day").overall.accuracy, ledger.accuracy().groups) == (None, ())
    ledger.add(a_pair("model-v1", 1, "a"))

    with pytest.raises(NotFoundError, match="no call has the source 'model-v2'; did you mean 'model-v1'"):
        ledger.compare("model-v1", "model-v2")
    with pytest.raises(InvalidValueError, match="two different sources"):
        ledger.compare("model-v1", "model-v1")
    with pytest.raises(InvalidValueError, match=r"on must be 'group' or 'metadata\.KEY'"):
        ledger.compare("a", "b", on="case_id")
    with pytest.raises(InvalidValueError, match="every must be 'day', 'week' or 'month'"):
        ledger.accuracy(every="year")
