import json
from pathlib import Path

import numpy
import pandas
import polars
import pytest
import statsmodels.formula.api as models

from advice_ledger import InvalidValueError, plot, study, to_frame
from tests.support.shared import DATA, needs_shared

TRIAL = {"arm": "arm", "control": "none", "outcome": "spend", "randomised": True}


@pytest.fixture(scope="module")
def people():
    draw, size = numpy.random.default_rng(1), 600
    arm, age = draw.choice(["none", "letter", "call"], size), draw.integers(20, 70, size)
    site, earlier = draw.choice(["north", "south"], size), draw.normal(50, 5, size).round(2)
    gain = 6 * (arm == "call") * (site == "north")
    return pandas.DataFrame(
        {
            "id": range(size),
            "household": draw.integers(0, 150, size),
            "arm": arm,
            "age": age,
            "site": site,
            "earlier": earlier,
            "spend": (earlier + gain + age / 10 + draw.normal(0, 3, size)).round(2),
            "came": numpy.where(draw.random(size) < 0.2 + 0.3 * (arm == "call"), "yes", "no"),
        }
    )


def figures(results):
    return [
        (each.arm, each.outcome, each.group, each.finding, each.effect, each.interval) for each in results
    ]


def test_there_is_an_ordinary_interval_for_each_arm_outcome_and_group(people):
    results = study(people, **TRIAL | {"outcome": ["spend", "came"]}, by="site", higher_is_better=True)

    assert len({each[:3] for each in figures(results)}) == len(results) == 8
    for each in results:
        rows = people[people.arm.isin([each.arm, "none"]) & (people.site == each.group)]
        fitted = models.ols(
            f"{each.outcome} ~ I(1 * (arm != 'none'))", rows.assign(came=1 * (rows.came == "yes"))
        )
        assert each.interval == pytest.approx(tuple(fitted.fit(cov_type="HC2").conf_int().iloc[1]))
    assert [each.finding for each in results[:2]] == ["helps", "inconclusive"]
    assert results[0].difference.startswith("It works better for 'site = north' than for 'site = south'")
    assert results[-1].groups_differ is False
    assert "one look" in results[0].describe()


def test_adjusting_and_clustering_agree_with_statsmodels(people):
    rows = people[people.arm != "letter"]
    fitted = models.ols("spend ~ I(1 * (arm == 'call')) + earlier + age + site", rows).fit(
        cov_type="cluster", cov_kwds={"groups": rows.household}
    )

    [found] = study(rows, **TRIAL, before="earlier", adjust_for=["age", "site"], subject="household")

    term = "I(1 * (arm == 'call'))"
    assert (found.effect, found.estimates.adjusted.standard_error) == pytest.approx(
        (fitted.params[term], fitted.bse[term])
    )
    assert found.finding == "raises"


def test_arms_that_chose_for_themselves_and_are_not_alike_get_only_a_description(people):
    chosen = people.assign(arm=people.age > 60)

    for adjusting in ([], ["age"]):
        [found] = study(chosen, arm="arm", control=0, outcome="spend", adjust_for=adjusting)

        assert (found.finding, found.effect, found.interval) == ("refused", None, None)
        assert found.treated.after == pytest.approx(chosen.spend[chosen.arm].mean())
        assert "only a description" in found.describe()


def test_the_net_result_pays_for_everyone_in_the_arm(people):
    costs = {"cost_per_unit": 2, "cost_per_adoption": 30, "currency": "EUR", "higher_is_better": True}

    call, _ = study(people, **TRIAL, **costs, report="out.html")

    assert call.savings.net == pytest.approx((people.arm == "call").sum() * (2 * call.effect - 30))
    assert "Stop “letter, on spend” and “call, on spend”." in Path("out.html").read_text(encoding="utf-8")


def test_every_way_of_saving_a_table_gives_the_same_answer(people):
    table = people.assign(age=people.age.where(people.id % 50 > 0)).rename(columns={"spend": "Spend, net"})
    asked = TRIAL | {"outcome": ["spend, net", "came"], "adjust_for": "age, site"}
    table.to_csv("plain.csv.gz")
    table.to_csv("r.csv", na_rep="NA", quoting=2)
    table.assign(arm=table.arm.where(table.id % 7 > 0, table.arm.str.upper() + " ")).to_csv(
        "eu.csv", sep=";", decimal=","
    )
    table.assign(came=table.came == "yes").to_parquet("t.parquet")
    table.to_excel("t.xlsx")
    table.to_json("t.jsonl", orient="records", lines=True)

    wanted = figures(study(table, **asked))

    for source in ("plain.csv.gz", "r.csv", "eu.csv", Path("t.parquet"), "t.xlsx", "t.jsonl"):
        assert figures(study(source, **asked)) == wanted, source
    assert figures(study(polars.read_parquet("t.parquet"), **asked)) == wanted


def test_a_word_is_counted_only_where_it_is_clear_which_is_better(people):
    def counted(words, outcome="came", **options):
        found = study(
            people.replace(dict(zip(["yes", "no"], words, strict=True))),
            **TRIAL | {"outcome": outcome},
            **options,
        )
        return found[0].outcome, found[0].finding

    assert counted(["relapse", "none"]) == ("came=relapse", "raises")
    assert counted(["left", "stayed"]) == ("came=left", "raises")
    assert counted(["left", "stayed"], "came=Stayed", higher_is_better=True) == ("came=Stayed", "harms")
    assert counted(["fail", "pass"], higher_is_better=True) == ("came=pass", "harms")
    assert counted(["fail", "pass"], higher_is_better=False) == ("came=fail", "harms")
    with pytest.raises(InvalidValueError, match="give the outcome as 'came=left' or 'came=stayed'"):
        counted(["left", "stayed"], higher_is_better=True)


def test_a_row_of_totals_and_a_mistyped_arm_are_named(people):
    table = people.drop(columns="id").assign(arm=people.arm.mask(people.id == 0, "call."))
    Path("t.csv").write_text(table.to_csv(index=False) + "Total,,1,,2,3,600\n")

    said = [each.message for each in study("t.csv", **TRIAL | {"outcome": "came"})[0].warnings]

    assert "t.csv: passed over line 602, which looks like a row of totals." in said
    assert "t.csv: the arm 'call.' has only 1 row; did you mean 'call'?" in said


def test_gaps_and_a_wild_value_are_named(people):
    spend = people.spend.where((people.arm != "call") | (people.id % 2 > 0))
    people.assign(spend=spend.mask(people.id == people.id[people.arm == "none"].min(), 99_999)).to_csv(
        "t.csv"
    )

    said = {each.code: each.message for each in study("t.csv", **TRIAL)[0].warnings}

    assert f"{spend.isna().sum()} rows" in said["outcomes_missing"]
    assert "but 0 of" in said["follow_up_differs"]
    assert said["driven_by_one_outcome"].endswith(f"line {people.id[people.arm == 'none'].min() + 2}.")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--outcome spent", "did you mean 'spend'"),
        (
            "--outcome spend --arm one",
            "'one' has only one arm, 'x', so there is nothing to compare; add the rows",
        ),
        (
            "--outcome typo",
            "line 5, column 'typo': typo must be a finite number, not '4O'. An outcome is a number",
        ),
        ("--outcome spend --adjust-for typo", "line 5, column 'typo'"),
        (
            "--outcome spend --adjust-for age,id",
            "its own 'id', like an id, so it cannot show which are alike. Take it",
        ),
        ("--outcome spend --adjust-for household --subject household", "'household' is the subject's id"),
        ("--outcome spend --adjust-for spend", "'spend' is an outcome"),
        (
            "--outcome spend --control post",
            "'arm' has 'call', 'letter' and 'none'. Give one of them as --control",
        ),
        ("--outcome spend --by id", "'id' has 600 different values"),
        ("--outcome spend,came --cost-per-unit 1", "--cost-per-unit is about one outcome"),
        ("--outcome spend,came --before earlier", "one column for each outcome"),
    ],
)
def test_a_mistake_gets_its_cause_and_the_next_step(plain_cli, people, flags, message):
    people.assign(one="x", typo=people.age.astype(str).mask(people.id == 3, "4O")).to_csv(
        "t.csv", index=False
    )

    refused = plain_cli("study", "t.csv", "--arm", "arm", "--control", "none", *flags.split(), exit_code=1)

    assert message in refused.stderr


def test_the_command_the_frame_and_the_plot_agree_and_need_no_ledger(plain_cli, people):
    people.to_csv("t.csv")
    asked = ("study", "t.csv", "--arm", "arm", "--control", "none", "--outcome", "spend,came", "--randomised")
    results = study("t.csv", **TRIAL | {"outcome": ["spend", "came"]})

    assert json.loads(plain_cli(*asked, "--json").stdout) == [each.to_dict() for each in results]
    assert "add --higher-is-better or --lower-is-better" in plain_cli(*asked, "--plot", "out.svg").stdout
    assert to_frame(results)["interval.low"].tolist() == [each.interval[0] for each in results]
    assert [axes.lines[0].get_xdata()[0] for axes in plot(results).axes] == [
        results[0].effect,
        100 * results[1].effect,
    ]
    assert {each.name for each in Path().iterdir()} == {"t.csv", "out.svg"}


@needs_shared
def test_hillstroms_e_mails():
    asked = {"arm": "treatment", "control": "No E-Mail", "randomised": True}
    whole = study(DATA / "hillstrom" / "mail.csv.gz", outcome=["visit", "conversion", "spend"], **asked)
    groups = study(DATA / "hillstrom" / "mail.csv.gz", outcome="visit", by="womens", **asked)

    assert [each.effect for each in whole] == pytest.approx(
        [0.0766, 0.0068, 0.770, 0.0452, 0.0031, 0.424], rel=0.005
    )
    assert [round(each.effect, 3) for each in groups] == [0.069, 0.083, 0.011, 0.073]
    assert [each.groups_differ for each in groups] == [False, False, True, True]


@pytest.mark.parametrize("name", ["id", "Patient ID", "clinic_id"])
def test_an_id_that_repeats_is_the_subject_even_if_nobody_says_so(people, name):
    visits = pandas.concat([people.rename(columns={"id": name})] * 3)

    guessed, told = study(visits, **TRIAL), study(visits, **TRIAL, subject=name)

    assert [each.interval for each in guessed] == [pytest.approx(each.interval) for each in told]
    assert guessed[0].treated.subjects == (people.arm == guessed[0].arm).sum()
    assert f"the same '{name}'" in guessed[0].warnings[0].message


def test_an_id_that_spans_the_arms_or_names_them_or_is_missing_is_no_subject(people):
    others = people.assign(store_id=people.household, campaign_id=people.arm, id=None)

    assert figures(study(others, **TRIAL)) == figures(study(people, **TRIAL))


def test_a_row_that_is_in_no_arm_needs_no_subject(people):
    stray = pandas.concat([people, pandas.DataFrame({"spend": [1.0]})])

    ours, clean = (study(each, **TRIAL, subject="household") for each in (stray, people))

    assert [each.interval for each in ours] == [pytest.approx(each.interval) for each in clean]


def test_a_new_study_is_sized_to_show_the_effect_four_times_in_five(people):
    _, letter = study(people[:120], **TRIAL)
    error, count = (
        letter.estimates.adjusted.standard_error,
        letter.treated.subjects + letter.untreated.subjects,
    )

    assert count + letter.needed.subjects == pytest.approx(
        count * (2.8 * error / letter.needed.effect) ** 2, 0.05
    )


def test_advice_is_not_called_worth_its_cost_if_nobody_gave_one(people, tmp_path):
    for cost, is_said in ((None, False), (1, True)):
        options = {"higher_is_better": True, "cost_per_unit": 5, "cost_per_adoption": cost}
        study(people, **TRIAL, **options, report=tmp_path / "r.html")
        assert ("worth more than it costs" in (tmp_path / "r.html").read_text()) is is_said


def test_an_earlier_outcome_that_only_one_arm_has_does_not_show_that_they_were_alike(people):
    cohort = people.assign(arm=1 * (people.earlier > 50), earlier=people.earlier.where(people.earlier > 50))

    [found] = study(cohort, arm="arm", outcome="spend", before="earlier")

    assert (found.effect, found.refusal_codes) == (None, ("arms_not_alike",))
    assert "Most of one arm has no earlier outcome" in found.describe()
