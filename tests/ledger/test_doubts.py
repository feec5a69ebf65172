"""Slips in the data that would turn an answer round. While one stands, the answer is to find out."""

import re

import pandas
import pytest
from sqlalchemy import text

from advice_ledger import InvalidValueError, study
from advice_ledger.analysis.study.results import as_answers
from tests.gate.support import on_sqlite
from tests.ledger.test_answers import a_trial as start_trial
from tests.support.console import words_of
from tests.support.events import advice, codes_of, events
from tests.support.serving import client_for

COSTS = {"cost_per_unit": 1, "cost_per_adoption": 2, "currency": "USD"}
SPEND = {"higher_is_better": True, **COSTS}


def a_trial(ledger, rows, check_key="c", spell=str, name="t"):
    """`rows` has each row's subject and further fields. Odd subjects of the 60 are withheld."""
    arms = [(spell(n), n % 2, "ab"[n // 30]) for n in range(60)]
    start_trial(ledger, name, arms, check_key=check_key)
    ledger.add(
        *(
            events(str(subject), [13 + place / 1000], check_key=check_key, **fields)[0]
            for place, (subject, fields) in enumerate(rows)
        )
    )


def orders(advised, withheld, size=lambda number: 50 + number % 7):
    """Each subject has its arm's number of orders, or one or two more."""
    counts = {number: (advised, withheld)[number % 2] + number % 3 for number in range(60)}
    return [(number, {"value": size(number)}) for number, count in counts.items() for _ in range(count)]


def in_study(rows, **options):
    table = pandas.DataFrame(
        {"id": id, "arm": 1 - id % 2, "y": each["value"], **each.get("metadata", {})} for id, each in rows
    )
    return as_answers(study(table, arm="arm", outcome="y", subject="id", randomised=True, **options))[0]


@pytest.fixture(params=["ledger", "study"])
def ask(request, ledger):
    def ask(rows, **options):
        if request.param == "study":
            return in_study(rows, **options)
        a_trial(ledger, rows)
        return ledger.answers(measure="value", **options)[0]

    return ask


@on_sqlite
@pytest.mark.parametrize(
    ("counts", "size", "action", "doubts"),
    [
        ((6, 2), 40, "find_out", ["totals_disagree"]),
        ((6, 2), 60, "keep", ["row_counts_differ"]),
        ((2, 2), 40, "stop", []),
    ],
)
def test_more_but_smaller_orders_are_not_called_a_loss(ask, counts, size, action, doubts):
    rows = orders(*counts, size=lambda number: (size, 50)[number % 2] + number % 7)

    answer = ask(rows, higher_is_better=True, cost_per_unit=1)

    assert (answer.action, codes_of(answer)) == (action, doubts)
    assert ("As the data stand" in answer.worth) == (action == "find_out")


@on_sqlite
@pytest.mark.parametrize("always", [True, False])
def test_adopters_that_were_always_read_more_often_draw_no_doubt(ledger, always):
    for number in range(60):
        adopted, id = not number % 2, str(number)
        often, seldom = range(1, 9 + number % 3), range(1, 3 + number % 3)
        ledger.add(
            *advice(id, 20, adopted),
            *events(
                id, [10 + at / 2 for at in (often if adopted and always else seldom)], value=50 + number % 5
            ),
            *events(
                id, [20 + at for at in (often if adopted else seldom)], value=50 - 9 * adopted + number % 7
            ),
        )

    [answer] = ledger.answers(measure="value", higher_is_better=False, follow_up_days=14)

    assert (answer.finding, answer.action) == ("helps", "keep" if always else "find_out")


@on_sqlite
@pytest.mark.parametrize(
    ("code", "others", "is_code"),
    [
        (-999, 50, True),
        (-999, 5000, True),
        (9999, 50, True),
        (-9, 1, True),
        (999, 500, False),
        (-99, -50, False),
    ],
)
def test_codes_for_a_gap_are_not_taken_for_values(ask, code, others, is_code):
    rows = [(n, {"value": code if n < 24 and n % 2 else others * (1 + n % 5 / 10)}) for n in range(60)]

    answer = ask(rows, **SPEND)

    assert ("codes_among_values" in codes_of(answer)) == is_code
    if is_code:
        assert (answer.action, answer.notes[0][:14]) == ("find_out", "12 values are ")


@on_sqlite
@pytest.mark.parametrize(
    ("code", "strays", "is_code"),
    [
        (-999, [-20], True),
        (-999, [-250] * 20, True),
        (-999, [-5000, 9000], True),
        (9999, [8000, -3000], True),
        (-999, [-799, -1299] * 8, False),
        (9999, [4999, 7999] * 4, False),
    ],
)
def test_refunds_and_a_few_large_orders_hide_no_code_but_prices_like_it_do(ask, code, strays, is_code):
    values = [*[code] * 12, *strays, *range(200, 248 - len(strays))]

    answer = ask([(n, {"value": each}) for n, each in enumerate(values)], **SPEND)

    assert ("codes_among_values" in codes_of(answer)) == is_code


@pytest.mark.parametrize(
    ("names", "rate", "action", "doubts"),
    [
        (("JPY", "usd"), 150, "find_out", ["values_not_converted"]),
        (("NZD", "usd"), 1.7, "find_out", ["values_not_converted"]),
        (("EUR", "EUR"), 1, "find_out", ["values_in_another_currency"]),
        (("USD", "usd"), 1, "keep", []),
    ],
)
def test_a_column_of_currencies_is_heeded(ask, names, rate, action, doubts):
    rows = [
        (n, {"value": ((70 * rate), 50)[n % 2] + n % 7, "metadata": {"Currency": names[n % 2]}})
        for n in range(60)
    ]

    answer = ask(rows, **SPEND)

    assert answer.action == action
    assert [each for each in codes_of(answer) if each.startswith("values")] == doubts


@on_sqlite
@pytest.mark.parametrize(
    ("metadata", "blamed"),
    [
        ({"currency_name": "Yen"}, "currency_name"),
        ({"CurrencySymbol": "¥"}, "CurrencySymbol"),
        ({"txn_ccy": "JPY"}, "txn_ccy"),
        ({"amount_in_local_currency": 9, "order_currency": "JPY"}, "order_currency"),
        ({"fee_currency": "USD", "price_currency": "JPY"}, "price_currency"),
        ({"bill_currency": "MXN", "currency_symbol": "USD"}, "bill_currency"),
        ({"currency_id": 484}, "currency_id"),
        ({"original_currency": "JPY", "currency": "USD"}, None),
        ({"concurrency": "high", "currency_checked": "yes"}, None),
    ],
)
def test_the_column_of_currencies_is_found_among_others_and_named(ask, metadata, blamed):
    usual = {key: "USD" if isinstance(value, str) else 840 for key, value in metadata.items()}
    rows = [
        (n, {"value": (9000, 50)[n % 2] + n % 7, "metadata": (metadata, usual)[n % 2]}) for n in range(60)
    ]

    answer = ask(rows, higher_is_better=True, currency="USD")

    assert codes_of(answer) == ["values_not_converted"] * bool(blamed)
    assert all(f"'{blamed}' as" in note for note in answer.notes)


@pytest.mark.parametrize(
    ("yen", "doubt"),
    [
        ({2: 7500}, "values_not_converted"),
        ({2: 7500, 4: 9000}, "values_not_converted"),
        ({2: 200}, "values_in_several_currencies"),
    ],
)
def test_one_or_two_far_larger_orders_in_the_middle_of_a_series_are_found(ask, yen, doubt):
    def order(n, place):
        value = yen.get(n) if place == 1 else None
        return n, {"value": value or 50 + n % 7, "metadata": {"original_currency": "JPY" if value else "USD"}}

    assert doubt in codes_of(ask([order(n, place) for n in range(60) for place in range(3)], **SPEND))


@on_sqlite
def test_a_few_unconverted_orders_are_found_among_many_subjects(ledger):
    in_yen = (1002, 1004, 1008, 1010)
    start_trial(ledger, "t", [(f"s{n}", n % 2, "a") for n in range(4000)])
    ledger.add(
        *(
            events(f"s{n}", [13], value=value + n % 7, metadata={"currency": name})[0]
            for n in range(4000)
            for value, name in [(7500, "JPY") if n in in_yen else (50, "USD")]
        )
    )

    [answer] = ledger.answers(measure="total", **SPEND)

    assert codes_of(answer)[0] == "values_not_converted"


@on_sqlite
@pytest.mark.parametrize("lossy", [0, 1])
@pytest.mark.parametrize(
    ("gain", "action"), [(60, "keep"), (2.5, "find_out"), (-2.5, "find_out"), (-30, "stop")]
)
def test_outcomes_missing_in_one_arm_put_in_doubt_only_an_effect_that_they_could_explain(
    ledger, lossy, gain, action
):
    values = [None if n % 2 == lossy and n < 28 else 50 + n % 7 + gain * (1 - n % 2) for n in range(60)]
    rows = [(n, {"value": each}) for n, each in enumerate(values)]
    a_trial(ledger, [row for row in rows if row[1]["value"]])

    for answer in (
        in_study(rows, higher_is_better=True),
        *ledger.answers(measure="value", higher_is_better=True),
    ):
        assert ("follow_up_differs" in codes_of(answer), answer.action) == (True, action)


@on_sqlite
def test_orders_are_not_taken_to_be_bad_in_the_whole_or_in_any_group(ledger):
    a_trial(ledger, orders(6, 2), check_key="web_orders")

    [unsaid], [better], [worse] = (
        ledger.answers(measure="events", by="site", higher_is_better=each) for each in (None, True, False)
    )

    assert [[each.action for each in (whole, *whole.groups)] for whole in (unsaid, better, worse)] == [
        [action] * 3 for action in ("find_out", "keep", "stop")
    ]
    assert "'order" in unsaid.notes[0]


@on_sqlite
def test_a_finding_in_doubt_never_stands_alone_in_a_heading_or_a_table(ledger, cli):
    a_trial(ledger, orders(6, 2), check_key="web_orders")
    ledger.settings.set({"measure": "events"}, check_key="web_orders")

    groups = ledger.trials.result("t", by="site").groups
    assert ["could reverse" in each.describe() for each in groups] == [True, True]
    for command in (("answers",), ("trial", "result", "t")):
        shown = cli(*command, "--by", "site").stdout
        assert re.findall(r"(?:: |  )harms( \(in doubt\))?", shown) == [" (in doubt)"] * 3
        assert " ".join(shown.split()).count("sounds like a gain") == 1
        assert "in doubt" not in cli(*command, "--by", "site", "--lower-is-better").stdout
    ledger.refresh()
    assert "harms (in doubt)" in cli("answers", "--history").stdout
    for path in ("/effects", "/answer-history"):
        assert "Harms (in doubt)" in words_of(client_for(ledger).get(path))


def test_the_history_and_the_status_follow_a_doubt_about_an_answer_that_is_not_known_yet(ledger, engine):
    a_trial(
        ledger, [(n, {"value": -999 if n < 4 else 50, "metadata": {"currency": "EUR"}}) for n in range(60)]
    )
    ledger.settings.set({"measure": "value", **SPEND}, check_key="c")

    for accepted in ("codes_among_values", "codes_among_values,values_in_another_currency"):
        ledger.refresh()
        assert [each.code for each in ledger.status().needs] == ["answer_in_doubt"]
        hint = ledger.answers()[0].what_next
        ledger.settings.set({"accept_warnings": accepted.split(",")}, check_key="c")
    ledger.refresh()

    assert hint.endswith(f"set accept_warnings to {accepted}.")
    assert ledger.status().needs == ()
    assert [(each.finding, each.to_dict()["in_doubt"]) for each in ledger.answer_history()] == [
        ("inconclusive", True),
        ("inconclusive", False),
    ]
    with engine.connect() as connection:
        for view, doubts in (("answer_history", [True, False]), ("current_answers", [False])):
            assert (
                connection.scalars(text(f"SELECT in_doubt FROM ledger_{view} ORDER BY number")).all()
                == doubts
            )


@on_sqlite
def test_a_source_is_in_doubt_until_the_check_that_has_the_warning_accepts_it(ledger, cli):
    ledger.settings.set({"measure": "events", "follow_up_days": 14})
    for number in range(80):
        id, adopted, check = str(number), not number % 2, {"check_key": ("orders", "c")[number // 40]}
        days = [*range(1, 3 + number % 3), *range(21, 23 + 5 * adopted + number % 5), 40]
        ledger.add(*advice(id, 20, adopted, source="engine", **check), *events(id, days, **check))

    ledger.settings.set({"accept_warnings": ["direction_assumed"]}, check_key="c")
    assert "harms (in doubt)" in cli("track-record", "--by", "source").stdout
    [effect] = ledger.effect(by="source")
    assert (effect.in_doubt, effect.warnings[0].message[:12]) == (True, "On 'orders':")

    ledger.settings.set({"accept_warnings": ["direction_assumed"]}, check_key="orders")
    assert "harms: +" in cli("track-record", "--by", "source").stdout
    assert not ledger.effect(by="source")[0].in_doubt


@pytest.mark.parametrize(("least", "doubts"), [(0, ["values_look_like_counts"]), (0.5, []), (20, [])])
def test_rows_that_hold_counts_are_not_counted_as_one_each_in_silence(ledger, least, doubts):
    a_trial(ledger, orders(1, 3, size=lambda number: least + number % 5))

    assert codes_of(ledger.answers(measure="events")[0]) == doubts
    assert codes_of(ledger.answers(measure="total")[0]) == []


@on_sqlite
@pytest.mark.parametrize(("last", "finding"), [(40, "helps"), (6, "inconclusive")])
def test_ids_that_miss_their_events_give_no_saving_and_a_new_trial_mends_that(ledger, last, finding):
    a_trial(
        ledger, orders(2, 2), spell=lambda number: number if number % 2 or number > last else f"0{number}"
    )

    [answer] = ledger.answers(measure="events")

    assert (answer.finding, answer.action, codes_of(answer)) == (
        finding,
        "find_out",
        ["ids_spelt_another_way"],
    )
    ledger.trials.stop("t")
    a_trial(ledger, [], name="mended")
    [answer] = ledger.answers(measure="events")
    assert (answer.result.trial.name, codes_of(answer)) == ("mended", [])
    assert "could reverse" in answer.notes[0]


def test_an_answer_in_doubt_needs_a_person_until_its_warning_is_accepted(ledger):
    a_trial(ledger, orders(1, 1, size=lambda number: 999 if number % 2 or number % 10 == 0 else 99))
    ledger.settings.set({"measure": "total", **SPEND}, check_key="c")

    assert [each.code for each in ledger.status().needs] == ["answer_in_doubt"]
    assert "could reverse" in ledger.trials.result("t").describe()
    assert ledger.answers()[0].what_next.endswith("set accept_warnings to codes_among_values.")
    with pytest.raises(InvalidValueError, match=r"accept_warnings takes .* not 'codes'"):
        ledger.answers(accept_warnings=["codes"])

    ledger.settings.set({"accept_warnings": ["codes_among_values"]}, check_key="c")

    assert [each.code for each in ledger.status().needs] == ["advice_harms"]
    assert "codes_among_values" in codes_of(ledger.answers()[0])


def test_a_doubt_about_a_whole_table_holds_in_groups_too_small_to_show_it():
    rows = [
        (n, {"value": -999 if n in (0, 2) else 50 + n % 7, "metadata": {"site": n // 2 % 3}})
        for n in range(90)
    ]

    assert codes_of(in_study(rows, by="site"))[0] == "codes_among_values"


@on_sqlite
@pytest.mark.parametrize("measure", ["value", "total"])
def test_a_doubt_that_only_a_whole_check_shows_holds_in_its_groups_however_they_are_asked_for(
    ledger, measure
):
    ledger.settings.set(
        {"measure": measure, "follow_up_days": 14, "higher_is_better": True, "cost_per_unit": 1}
    )
    for number in range(80):
        id, adopted, (currency, rate) = str(number), not number % 2, (("USD", 1), ("JPY", 150))[number // 40]
        before, after = 50 + number % 5, 50 + 20 * adopted + number % 7
        ledger.add(*advice(id, 20, adopted, metadata={"site": currency}))
        for day, value in ((10, before), (11, before), (12, before), (25, after), (26, after), (34, after)):
            ledger.add(*events(id, [day], value=rate * value, metadata={"currency": currency}))

    def told(results):
        return [(each.finding, each.in_doubt, codes_of(each)) for each in results]

    groups = [each.result for each in ledger.answers(by="site")[0].groups]
    assert told(ledger.effect(by="site")) == told(groups) == [("helps", True, ["values_not_converted"])] * 2
    assert told(ledger.effect(by="site", groups=["JPY"])) == told(groups[:1])
    assert not any(
        each.in_doubt for each in ledger.effect(by="site", accept_warnings=["values_not_converted"])
    )


@on_sqlite
def test_a_group_of_several_checks_names_the_one_whose_values_are_at_odds_with_another_groups(ledger):
    ledger.settings.set({"measure": "total", "follow_up_days": 14, "higher_is_better": True})
    for number in range(120):
        id, adopted, check = str(number), not number % 2, {"check_key": ("sales", "sales", "c")[number // 40]}
        currency, rate = ("JPY", 150) if number < 40 else ("USD", 1)
        ledger.add(*advice(id, 20, adopted, source=currency, **check))
        for day, value in ((10, 50 + number % 5), (34, 50 + 20 * adopted + number % 7)):
            ledger.add(*events(id, [day], value=rate * value, metadata={"currency": currency}, **check))

    yen, dollars = ledger.effect(by="source")
    assert (yen.in_doubt, dollars.in_doubt, dollars.warnings[0].message[:11]) == (True, True, "On 'sales':")

    ledger.settings.set({"accept_warnings": ["values_not_converted"]}, check_key="sales")
    assert not any(each.in_doubt for each in ledger.effect(by="source"))


def sales(ledger, id, adopted, currency, day=20, **fields):
    ledger.add(*advice(id, day, adopted, source="engine", **fields))
    for days, value in ((-10, 50 + int(id) % 5), (14, 50 + 20 * adopted + int(id) % 7)):
        ledger.add(*events(id, [day + days], value=value, metadata={"currency": currency}, **fields))


@on_sqlite
@pytest.mark.parametrize("currency", ["BRL", "USD"])
def test_checks_in_different_currencies_are_not_pooled_in_silence(ledger, currency):
    for number in range(80):
        sales(
            ledger, str(number), not number % 2, ("USD", currency)[number // 40], check_key="ab"[number // 40]
        )
    options = {"measure": "total", "follow_up_days": 14, "higher_is_better": True}

    assert [each.in_doubt for each in ledger.effect(**options)] == [False, False]
    assert [each.in_doubt for each in ledger.effect(by="source", **options)] == [currency == "BRL"]


@on_sqlite
def test_a_currency_from_before_the_period_puts_nothing_in_doubt(ledger):
    for number in range(80):
        sales(ledger, str(number), not number % 2, *(("JPY", 12), ("USD", 28))[number // 40])
    options = {"measure": "total", "follow_up_days": 14, "higher_is_better": True}

    [always] = ledger.effect(**options)
    [lately] = ledger.effect(since=always.decision_dates["adopted"].last, **options)

    assert (always.in_doubt, lately.finding, lately.in_doubt) == (True, "helps", False)


@on_sqlite
@pytest.mark.parametrize("randomised", [True, False])
@pytest.mark.parametrize(("kept", "doubt"), [(0, "log_lacks_an_arm"), (1, "one_arm_falls_silent")])
def test_a_site_whose_log_leaves_out_one_arm_is_found_among_sound_ones(ledger, randomised, kept, doubt):
    arms = [(str(n), n % 2, "ab"[n // 80]) for n in range(160)]
    if randomised:
        start_trial(ledger, "t", arms)
    for id, withheld, site in arms:
        before, after = range(1, 2 + int(id) % 5), [12, 13, 29][int(id) % 3 // 2 :]
        ledger.add(*events(id, [*before] * kept if withheld and site == "b" else [*before, *after]))
        if not randomised:
            ledger.add(*advice(id, 10, not withheld, metadata={"site": site}))
    options = {"measure": "events", "follow_up_days": 14}

    groups = [each.result for each in ledger.answers(by="site", **options)[0].groups]

    for sound, lacking in [groups] if randomised else [groups, ledger.effect(by="site", **options)]:
        assert (doubt in codes_of(sound), doubt in codes_of(lacking)) == (False, True)
        assert (sound.effect is None, lacking.effect is None) == (False, not kept)


def test_one_logged_decision_does_not_make_a_trials_other_adoptions_free(ledger):
    a_trial(ledger, orders(1, 3))
    options = {"measure": "events", "cost_per_unit": 10, "cost_per_adoption": 100}
    assert ledger.answers(**options)[0].action == "stop"

    ledger.add(*advice("0", 1, False))

    [answer] = ledger.answers(**options)
    assert (answer.action, codes_of(answer)) == ("find_out", ["decisions_missing"])
    assert "29 of the 30 advised" in answer.notes[0]
    assert ledger.answers(**options | {"cost_per_adoption": 1})[0].action == "keep"
    assert ledger.answers(**options, decide_days=7)[0].action == "keep"


@pytest.mark.parametrize("name", ["withheld", "is_control", "Holdout"])
def test_a_column_that_marks_the_control_is_not_read_upside_down(name):
    table = pandas.DataFrame({name: n % 2, "y": 5 * (n % 2) + n % 3} for n in range(60))

    with pytest.raises(InvalidValueError, match="say which arm is the control"):
        study(table, arm=name, outcome="y", randomised=True)
    assert study(table, arm=name, control=1, outcome="y", randomised=True)[0].effect == pytest.approx(-5)
