import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import advice_ledger
from advice_ledger import CalibrationSettings, EffectOptions, InvalidValueError
from advice_ledger.analysis.effect.settings import CheckMeaning, EffectSettings, ForWhom, Meanings
from advice_ledger.options import check_fields, option, options_of
from advice_ledger.web.console.forms import Form
from tests.compatibility.surface import surface

IN_DOLLARS = {"currency": "USD", "cost_per_unit": 5000, "cost_per_adoption": 400}


def test_every_front_door_takes_every_option_of_an_answer():
    offered = {*surface()}
    doors = (
        *(
            f"command advice-ledger {each} --{{flag}}"
            for each in ("answers", "effect", "report", "trial result")
        ),
        *(f"route GET /api/v1/{each} query {{name}}" for each in ("answers", "effect", "trials/{{name}}")),
        "tool answers {name}",
    )
    wanted = {
        door.format(name=name, flag=name.replace("_", "-"))
        for door in doors
        for name in (*options_of(EffectSettings), *options_of(ForWhom))
    }

    assert wanted - offered == set()
    assert {*EffectOptions.__annotations__, "min_per_arm", "alpha"} == {*options_of(EffectSettings)}


def test_no_pure_module_spells_out_a_flag():
    package = Path(advice_ledger.__file__).parent
    pure = [
        path for folder in ("analysis", "gate", "track_record") for path in (package / folder).rglob("*.py")
    ]

    assert pure
    assert [path.name for path in pure if re.search(r"--[a-z]{2}|advice-ledger ", path.read_text())] == []


def test_settings_that_take_their_options_together_refuse_an_unknown_one():
    with pytest.raises(TypeError, match="bins"):
        CalibrationSettings(bins=3)


def test_an_option_is_checked_by_its_annotation_unless_it_says_how():
    @dataclass(frozen=True)
    class Settings:
        keys: tuple[str, ...] = option((), "Keys", "Some keys.")
        count: int = option(3, "Count", "How many.")

        def __post_init__(self):
            check_fields(self)

    assert (Settings(["a", "b", "a"], None).keys, Settings("a", None).count) == (("a", "b"), 3)
    assert options_of(Settings)["count"].described == "How many (3)."
    with pytest.raises(InvalidValueError, match="count must be a whole number"):
        Settings(count=1.5)


def test_a_form_gives_values_and_puts_problems_in_the_words_of_its_labels():
    typed = {"adjust_for": "age, sex", "higher_is_better": "false", "unit": " ", "follow_up_days": "x_y"}
    form = Form(typed | {"cost_per_adoption": "5"}, CheckMeaning)
    with pytest.raises(InvalidValueError) as refusal:
        CheckMeaning(**form.values)
    form.refuse(refusal.value)

    assert form.values == {"adjust_for": ("age", "sex"), "higher_is_better": False, "cost_per_adoption": 5}
    assert form.problems["follow_up_days"] == "“Days of follow-up” must be a number, not 'x_y'"
    assert form.problems["cost_per_unit"].startswith("“Cost of one adoption” needs “Cost of one unit” too")


def test_a_call_overrides_a_check_which_overrides_the_common_settings():
    common, own = {"unit": "faults", "result_days": 9}, {"a": {"measure": "events", "unit": "stops"}}
    meanings = Meanings(common, own, {"measure": "total"})

    assert meanings.for_check("a") == EffectSettings(measure="total", unit="stops")
    assert meanings.for_check("b") == EffectSettings(measure="total", unit="faults")


def test_costs_in_two_currencies_are_never_mixed():
    stored = {"a": IN_DOLLARS, "b": IN_DOLLARS | {"currency": "EUR"}}

    with pytest.raises(
        InvalidValueError, match="two currencies: cost_per_unit is stored in 'USD', not 'EUR'"
    ):
        Meanings({}, stored, {"currency": "EUR", "cost_per_adoption": 1}).for_check("a")
    with pytest.raises(InvalidValueError, match="two currencies: 'a' in 'USD' and 'b' in 'EUR'"):
        Meanings({}, stored, {}).for_checks(["a", "b"])
    assert Meanings({}, stored, IN_DOLLARS).for_checks(["a", "b"]).currency == "USD"


def test_checks_are_pooled_without_money_if_they_cost_differently_and_not_at_all_if_measured_differently():
    meanings = Meanings({}, {"a": IN_DOLLARS, "b": {"unit": "leaks"}, "c": {"measure": "events"}}, {})

    assert meanings.for_checks(["a", "b"]) == EffectSettings()
    assert meanings.for_checks(["b", "c"]) is None
