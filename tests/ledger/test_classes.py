"""Each word's own figures, samples that reach a rare word, and a comparison whose labels had unequal chances."""

import random
from dataclasses import replace

import pytest
from scipy.stats import binomtest

from advice_ledger import InvalidValueError, JudgmentPair
from advice_ledger.analysis.accuracy.calls import CallCell, Stratum
from advice_ledger.analysis.accuracy.cases import CaseCall, share_cases
from advice_ledger.analysis.accuracy.comparison import compare_cases
from advice_ledger.analysis.accuracy.estimate import report_accuracy
from advice_ledger.analysis.accuracy.samples import share_out
from advice_ledger.analysis.breakdown import Breakdown
from advice_ledger.analysis.calibration.pairs import Label

HELD, LOGGED = Stratum(gate="hold"), Stratum()


def audited(chance):
    return Stratum(gate=("act", chance), audited_at_random=True)


def figures(*rows):
    cells = [
        CallCell(
            calls,
            truth and said == truth,
            stratum,
            bool(truth) and stratum.is_random,
            engine=said,
            truth=truth,
        )
        for calls, said, truth, stratum in rows
    ]
    found = report_accuracy(cells, (), Label.AGREEMENT, Breakdown())
    return found, {each.word: each for each in found.classes}


def wilson(right, of):
    return pytest.approx(binomtest(right, of).proportion_ci(method="wilson"), abs=1e-8)


def test_with_every_call_labelled_each_figure_is_the_plain_share_with_wilsons_interval():
    table = {
        ("allow", "allow"): 17525,
        ("allow", "block"): 905,
        ("block", "allow"): 176,
        ("block", "block"): 177,
    }

    found, words = figures(*((calls, *key, LOGGED) for key, calls in table.items()))

    block = words["block"]
    assert (block.precision, block.recall) == pytest.approx((177 / 353, 177 / 1082))
    assert (block.precision_interval, block.recall_interval) == (wilson(177, 353), wilson(177, 1082))
    assert {(each.engine_judgment, each.truth): each.estimated for each in found.confusion} == table
    assert (found.commonest.word, found.commonest.interval) == ("allow", wilson(17701, 18783))
    assert "Always answering 'allow' would be right 94.2%" in found.describe()
    assert "truly 'block', the engine finds only 16.4%" in found.describe()


def test_audits_count_by_their_own_chance_whatever_it_was_at_the_time():
    found, words = figures(
        (40, "block", "block", HELD),
        *(
            (9, "allow", "allow", audited(0.05)),
            (1, "allow", "block", audited(0.05)),
            (190, "allow", None, audited(0.05)),
        ),
        *(
            (30, "allow", "allow", audited(0.5)),
            (20, "allow", "block", audited(0.5)),
            (50, "allow", None, audited(0.5)),
        ),
    )

    assert words["block"].recall == pytest.approx(40 / (40 + 20 + 40))
    assert (found.overall.accuracy, words["allow"].precision) == pytest.approx((280 / 340, 240 / 300))


def test_a_miss_that_the_audits_happened_not_to_meet_still_widens_the_recall():
    _, words = figures(
        (40, "block", "block", HELD),
        (10, "allow", "allow", audited(0.05)),
        (190, "allow", None, audited(0.05)),
    )

    assert words["block"].recall == 1
    assert words["block"].recall_interval[0] < 0.5


@pytest.mark.parametrize("reviewed", ["allow", "block"])
def test_reviewing_only_one_word_gives_its_precision_and_no_recall_of_the_rare_one(reviewed):
    rows = {"allow": [(4750, "allow"), (150, "block")], "block": [(50, "allow"), (50, "block")]}

    _, words = figures(
        *(
            (calls, said, truth if said == reviewed else None, LOGGED)
            for said in rows
            for calls, truth in rows[said]
        )
    )

    assert [word for word in words if words[word].precision is not None] == [reviewed]
    assert words["block"].recall is None
    assert words["block"].recall_interval[0] < 50 / 200 < words["block"].recall_interval[1]


def test_what_a_rare_word_cannot_fill_goes_to_the_others_and_every_word_needs_a_chance():
    assert [each.size for each in share_out(100, {"a": 900, "b": 7, "c": 60})] == [47, 7, 46]
    with pytest.raises(InvalidValueError, match="draw at least 3"):
        share_out(2, {"a": 900, "b": 7, "c": 60})


def label(ledger, pairs, ids, truth_of):
    ledger.add(*(replace(pair, human_judgment=truth_of(pair)) for pair in pairs if pair.id in ids))


def test_a_sample_by_word_reaches_the_rare_one_and_is_weighted_back(ledger):
    pairs = [JudgmentPair(id=f"p{n:03}", engine_judgment="allow" if n % 10 else "block") for n in range(200)]
    ledger.add(*pairs)

    drawn = ledger.reviews.sample(20, by="engine_judgment", seed=1)
    label(ledger, pairs, drawn, lambda _: "allow")

    (sample,) = ledger.reviews.samples()
    assert [(each.word, each.size, each.drawn_from) for each in sample.words] == [
        ("allow", 10, 180),
        ("block", 10, 20),
    ]
    assert {ledger.reviews.sample_of(id_).chance for id_ in drawn} == {10 / 180, 0.5}
    found = ledger.accuracy()
    assert (found.overall.accuracy, found.overall.reach, found.warnings) == (0.9, "random", ())
    assert [(each.labelled, each.estimated) for each in found.confusion] == [(10, 180), (10, 20)]
    assert "gives 90.0%" in ledger.divergence().warnings[0].message
    with pytest.raises(InvalidValueError, match="by must be 'engine_judgment'"):
        ledger.reviews.sample(5, by="group")


def compared(*rows):
    """Each row has a number of cases, the gated source's call and stratum, the other's call, and the label."""
    cases = [row for number, *row in rows for _ in range(number)]
    old = [
        CaseCall(str(n), "old", "", said, truth, None, stratum, bool(truth) and stratum.is_random)
        for n, (said, stratum, _, truth) in enumerate(cases)
    ]
    new = [CaseCall(str(n), "new", "", other, None, None) for n, (_, _, other, _) in enumerate(cases)]
    return compare_cases(share_cases(old, new), ("old", "new"), "case", Label.AGREEMENT, 10)


def test_a_comparison_weights_audits_so_that_the_holds_do_not_turn_its_sign():
    found = compared(
        (60, "a", HELD, "b", "b"), (30, "a", audited(0.1), "b", "a"), (270, "a", audited(0.1), "b", None)
    )

    assert (found.only_first_right, found.only_second_right, found.weighted) == (30, 60, True)
    assert (found.first.accuracy, found.difference) == pytest.approx((300 / 360, -240 / 360))
    assert found.describe().startswith("'new' is right less often than 'old'")


def test_disagreements_that_no_label_speaks_for_may_all_go_either_way():
    found = compared((60, "a", HELD, "b", "b"), (300, "a", audited(0.1), "b", None))

    assert found.interval[0] < -240 / 360
    assert (found.p_value, found.warnings[0].code) == (1, "labelled_calls_only")


def test_queued_disagreements_settle_a_comparison_and_bias_no_other_figure(
    ledger, monkeypatch, tmp_path, new_ledger
):
    monkeypatch.setattr("secrets.randbits", random.Random(1).getrandbits)
    pairs = [
        JudgmentPair(
            id=f"{source}-{case:03}",
            source=source,
            engine_judgment="b" if source == "new" and case < 30 else "a",
            metadata={"case_id": case},
        )
        for source in ("old", "new")
        for case in range(100)
    ]
    ledger.add(*pairs)

    queued = ledger.compare("old", "new", queue=20).queued

    assert [each.id for each in ledger.reviews.queue(limit=20).items] == list(queued)
    assert max(queued) < "new-030"
    label(ledger, pairs, queued, lambda _: "a")
    found = ledger.compare("old", "new")
    assert (found.difference, found.can_queue, found.warnings) == (pytest.approx(-0.3), 10, ())
    assert ledger.accuracy(source="new").overall.reach == "partial"

    label(ledger, pairs, ledger.reviews.sample(60, source="new", seed=1), lambda _: "a")
    after = ledger.accuracy(source="new").overall
    assert after.interval[0] < 0.7 < after.interval[1] < 0.85, (
        "the later sample could draw the queued ones too"
    )
    ledger.export(tmp_path / "export")
    with new_ledger() as restored:
        restored.restore(tmp_path / "export")
        assert restored.compare("old", "new") == ledger.compare("old", "new")
        assert restored.accuracy(source="new").overall == after
    with pytest.raises(InvalidValueError, match="a review gives no outcome"):
        ledger.compare("old", "new", label="outcome", queue=5)


@pytest.mark.parametrize("on", ["metadata.case_id", "metadata.unshared"])
def test_a_comparison_by_group_shows_where_the_second_is_worse(ledger, on):
    ledger.add(
        *(
            JudgmentPair(
                id=f"{source}-{case}",
                source=source,
                engine_judgment="b" if (source, case // 10) in {("new", 0), ("old", 2), ("old", 3)} else "a",
                human_judgment="a",
                metadata={"case_id": case} | ({"language": "fr" if case < 20 else "en"} if case < 60 else {}),
            )
            for source in ("old", "new")
            for case in range(70)
        )
    )

    found = ledger.compare("old", "new", on=on, by="metadata.language")

    assert found.difference == pytest.approx(10 / 70)
    assert [(each.group, each.first_calls, each.difference) for each in found.groups] == [
        ("en", 40, 0.5),
        ("fr", 20, -0.5),
        (None, 10, 0),
    ]
    assert found.groups[1].interval[1] < 0 < found.groups[0].interval[0]
