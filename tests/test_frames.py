import dataclasses
import json
import shutil
from datetime import UTC, datetime

import polars
import pytest

from advice_ledger import InvalidValueError, JudgmentPair, Ledger, describe_grade, plot, to_frame
from advice_ledger.frames.notebook import BRIEF
from advice_ledger.results import Result
from tests.support.builders import a_decision, a_holding_log, a_recommendation


@pytest.fixture(scope="module")
def demo(demo_file, tmp_path_factory):
    with Ledger.open(f"sqlite:///{shutil.copy(demo_file, tmp_path_factory.mktemp('db'))}") as ledger:
        yield ledger


@pytest.fixture(scope="module")
def one_of_each(demo):
    """One result of each type that the demo's answers hold, however deep."""
    decision = demo.grades()[0].decision_id
    waiting = [
        *(demo.decision_detail(decision), demo.effect(), demo.answers(), demo.rank(), demo.grade_counts()),
        *(demo.divergence(every="month"), demo.calibration(), demo.accuracy(every="month")),
        demo.trials.result(demo.trials.list()[0].name),
        *(demo.gate.rulings(limit=1), demo.gate.policies(), demo.reviews.counts(), demo.settings.show()),
        *(demo.regrade(dry_run=True), demo.recent_changes(), demo.revisions("decision", decision)),
    ]
    found = {}
    while waiting:
        value = waiting.pop()
        if isinstance(value, Result):
            found[type(value).__name__] = value
            waiting += [getattr(value, field.name) for field in dataclasses.fields(value)]
        elif isinstance(value, list | tuple):
            waiting += value[:2]
    return found


def test_any_result_gives_the_same_flat_frame_in_both_libraries_and_a_notebook_table(one_of_each):
    assert len(one_of_each) > 40
    for result in one_of_each.values():
        ours, theirs = to_frame(result), to_frame(result, backend="polars")

        assert "object" not in set(map(str, ours.dtypes))
        assert not any(part.startswith("_") for name in ours for part in name.split("."))
        assert polars.from_pandas(ours).equals(theirs)
        assert len(ours) >= 1
        assert "<table>" in result._repr_html_()


def test_every_result_describes_itself(one_of_each, demo):
    assert [name for name, each in one_of_each.items() if not each.describe().strip()] == []
    assert one_of_each["Snapshot"].describe() == describe_grade(one_of_each["Snapshot"].grade)
    assert "added: 1\nduplicates: 0" in demo.add(a_recommendation(id="described")).describe()


def test_a_grades_frame_has_real_times_intervals_and_warnings(demo):
    grades = demo.grades()

    frame = to_frame(grades)

    assert list(frame["grade.verdict"]) == [each.grade.verdict for each in grades]
    assert frame["grade.decided_at"][0] == grades[0].grade.decided_at
    assert frame["evidence.result_interval.high"][0] == grades[0].evidence.result_interval[1]
    assert frame["warnings"].str.contains("The bad rate fell").any()


def test_a_column_keeps_its_type_when_it_is_empty():
    pair = JudgmentPair(engine_judgment="1", metadata={"page": 7})
    ancient = JudgmentPair(judged_at="0001-01-01T00:00:00Z")

    frame = to_frame([pair])

    types = frame.dtypes[["engine_judgment", "confidence", "judged_at", "auto_accepted"]]
    assert list(map(str, types)) == ["string", "float64", "datetime64[us, UTC]", "boolean"]
    assert json.loads(frame["metadata"][0]) == {"page": 7}
    assert to_frame([ancient], "polars")["judged_at"][0] == datetime(1, 1, 1, tzinfo=UTC)
    assert to_frame([]).empty


def test_a_result_with_groups_or_points_has_a_row_for_each(demo):
    result = demo.divergence(every="month")

    frame = to_frame(result)

    assert list(frame["part"]) == ["overall"] + ["groups"] * len(result.groups)
    assert list(frame["divergent_count"]) == [
        each.divergent_count for each in (result.overall, *result.groups)
    ]
    assert list(to_frame(result.trend)["start"]) == [each.start for each in result.trend.points]


def test_a_secret_is_in_no_frame_and_no_notebook(demo):
    token = demo.create_token("reader", scope="read")

    assert token.secret not in to_frame(token).to_csv() + token._repr_html_() + token.describe()


def test_what_is_no_result_is_refused():
    with pytest.raises(InvalidValueError, match="not dict"):
        to_frame([{"a": 1}])
    with pytest.raises(InvalidValueError, match="'pandas' or 'polars'"):
        to_frame([], backend="arrow")


def test_a_notebook_shows_a_list_briefly_with_its_warnings(demo):
    html = demo.grades()._repr_html_()

    assert html.count("<tr>") == 21
    assert html.count("): The bad rate fell") == 1
    assert all(each._repr_html_() for each in (demo.effect(), demo.answers(), demo.track_record()))


def test_the_columns_that_a_notebook_picks_exist(one_of_each):
    for name, columns in BRIEF.items():
        assert set(columns.split()) - {"part"} <= set(to_frame([one_of_each[name]]))


def texts_of(figure):
    assert figure._repr_png_().startswith(b"\x89PNG")
    return " ".join(
        " ".join(each.get_text() for each in figure.findobj(lambda x: hasattr(x, "get_text"))).split()
    )


def test_users_text_stays_text(new_ledger):
    name = r"<b>$\nope$"
    with new_ledger() as ledger:
        ledger.add(a_recommendation(subject_id=name), a_decision(id="d"))
        snapshot = ledger.grade("d")

    assert "<b>" not in snapshot._repr_html_()
    assert name in texts_of(plot(snapshot))


def test_a_decisions_plot_shows_its_readings_and_rates(new_ledger):
    with new_ledger() as ledger:
        ledger.add(*a_holding_log())
        ledger.regrade()
        detail = ledger.decision_detail(ledger.grades()[0].decision_id)

    timeline, rates = (figure := plot(detail)).axes

    assert sum(len(line.get_xdata()) for line in timeline.lines[:-1]) == len(detail.readings)
    assert [line.get_xdata()[0] for line in rates.lines] == [1, 1 / 3]
    assert "association, not cause" in texts_of(figure)


def test_an_effects_plot_shows_both_arms_and_the_interval(demo):
    effects = demo.effect()
    helps = next(each for each in effects if each.finding == "helps" and each.is_share)

    arms, interval = plot(helps).axes

    before, after = arms.lines[:2]
    assert [*before.get_ydata(), *after.get_ydata()] == [each.mean for each in helps.curve.arms["adopted"]]
    assert max(before.get_xdata()) < 0 < min(after.get_xdata())
    assert list(interval.collections[0].get_segments()[0][:, 0]) == [100 * end for end in helps.interval]
    assert "not known yet" in texts_of(plot(effects))
    assert "trial" in texts_of(plot(demo.answers(["oil-quality"])[0]))


def test_trends_and_calibrations_are_plotted_with_their_warnings(demo):
    result, calibration = demo.divergence(every="month"), demo.calibration()

    figure = plot(result)

    assert list(figure.axes[0].lines[0].get_ydata()) == [each.value for each in result.trend.points]
    assert result.warnings[0].message[:40] in texts_of(figure)
    assert f"{calibration.overall.brier_score:.4f}" in texts_of(plot(calibration))
    with pytest.raises(InvalidValueError, match="every="):
        plot(demo.accuracy())
    with pytest.raises(InvalidValueError, match="not a list of Snapshot"):
        plot(demo.grades())


def test_a_sources_row_has_neither_anothers_warning_nor_the_wholes_counts(demo):
    result = demo.calibration()

    frame = to_frame(result)

    sources = frame[frame["part"] == "by_source"]
    assert set(sources.dropna(subset="warnings")["source"]) == set(result.warnings_by_source) != set()
    assert sources["skipped_count"].isna().all()
    assert frame["skipped_count"][0] == result.skipped_count
