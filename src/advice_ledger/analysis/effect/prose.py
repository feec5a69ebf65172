"""An effect in the reader's own words and money: how large, what it was worth, and what is missing."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from advice_ledger.analysis.effect.plain import Arm, EffectFinding, EffectRefusal
from advice_ledger.analysis.effect.settings import Measure, needs_values
from advice_ledger.analysis.evidence import in_words
from advice_ledger.text import listed, plural, show

if TYPE_CHECKING:
    from advice_ledger.analysis.effect.conclusion import Conclusion, Savings

COMPARISON_CAVEAT = (
    "A comparison tends to understate a saving. It cannot see a reason for adopting that left no trace in the "
    "readings, so for proof, withhold the advice from a random few in a trial."
)
LOOKS_NOTE = "Each range allows for looking as often as you like."
GROUPS_NOTE = "Each range is wider than it would be alone, since the groups share one error rate."
CHART_NOTE = "A chart's shading is two standard errors each side, a rough guide to chance."
SAY_WHICH_WAY = "Nobody has said which way is better: set higher_is_better to true or false."
IN_DOUBT = "A possible mistake in the data could reverse this answer."

_LABELS = {each: in_words(each).capitalize() for each in EffectFinding}
_LABELS[EffectFinding.REFUSED] = _LABELS[EffectFinding.INCONCLUSIVE]
ACTIONS = {"stop": "Stop", "keep": "Keep", "find_out": "Find out"}
_HEADLINES = {
    EffectFinding.HELPS: "The advice helps.",
    EffectFinding.HARMS: "The advice harms.",
    EffectFinding.INCONCLUSIVE: "Whether the advice helps is not known yet.",
    EffectFinding.REFUSED: "No estimate.",
}
_REFUSALS = {
    EffectRefusal.NO_VARIATION: "The subjects of each arm all fared alike, so the error cannot be measured.",
    EffectRefusal.NO_VALUES: (
        "The readings have no values. Log each one's value, or measure the bad rate or the number of events."
    ),
    EffectRefusal.VALUES_TOO_LARGE: "Some values are too large to compute with. Correct or retract them.",
    EffectRefusal.BASELINES_DO_NOT_OVERLAP: (
        "What was known beforehand alone tells the arms apart, so there is no like to compare with like."
    ),
    EffectRefusal.SMALLER_ARM_TOO_UNIFORM: (
        "The arms differ, but the smaller one varies so little that this may be luck. It needs more subjects."
    ),
    EffectRefusal.NO_GOOD_READINGS: (
        "This check has no good readings, so it has no bad rate. If it logs only events, such as failures or "
        "orders, set its measure to events (to count them) or total (to add up their values)."
    ),
    EffectRefusal.MOST_WITHOUT_READINGS: (
        "Most subjects have no reading, and the advice changes who has one, so those that do cannot be compared."
    ),
    EffectRefusal.LOG_LACKS_AN_ARM: (
        "The log seems to leave out one arm, whose missing rows would count as zero. Import them or, if there "
        "really were none, compare each subject's count in a study of one table."
    ),
    EffectRefusal.CHECKS_DIFFER: "Its checks are measured in different ways, so see the answer for each check.",
    EffectRefusal.NO_FOLLOW_UP_DAYS: (
        "Events and totals are counted over a fixed time after each decision. Set follow_up_days, such as 28."
    ),
}
_TERMS_SHOWN = 10


def headline(result: "Conclusion") -> str:
    found = _HEADLINES.get(result.headline) or f"The advice {result.headline} {measured(result)}."
    return paragraph(found, IN_DOUBT if result.in_doubt else None)


def label(finding: EffectFinding, in_doubt: bool) -> str:
    """A finding's word often stands alone, in a heading or a table, so it carries the doubt."""
    return f"{_LABELS[finding]} (in doubt)" if in_doubt else _LABELS[finding]


def amount(number: float, digits: int = 3) -> str:
    """Return a few significant digits, with an exponent only at the extremes."""
    if not number or not 1e-5 < abs(number) < 1e15:
        return f"{number:z.{digits}g}"
    places = digits - 1 - math.floor(math.log10(abs(number)))
    text = f"{round(number, places):,.{max(places, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def money(number: float, currency: str | None, digits: int = 3) -> str:
    """Return "1,200 USD", or "$1,200" for a sign."""
    if currency and not currency[-1].isalnum():
        return f"{'-' * (number < 0)}{currency}{amount(abs(number), digits)}"
    return paragraph(amount(number, digits), currency)


def level(number: float, result: "Conclusion") -> str:
    """A share near either end gets the digits that tell it from that end, as in 1.25% and 99.43%."""
    if not result.is_share:
        return amount(number, 3 if result.measure is Measure.EVENTS else 4)
    percent, gap = 100 * number, 100 * min(abs(number), abs(1 - number))
    places = 0 if gap >= 10 or gap < 1e-9 else max(2, 1 - math.floor(math.log10(gap)))
    text = f"{percent:z.{places}f}"
    return f"{text.rstrip('0').rstrip('.') if places else text}%"


def measured(result: "Conclusion") -> str:
    """Return what the effect is on, to follow "cut" or "raised"."""
    if (outcome := result.design.outcome) is not None:
        return f"the {'rate of' if result.is_share else 'mean'} {show(outcome)}"
    if result.measure is Measure.BAD_RATE:
        return f"the {'rate' if result.unit else 'share'} of {_things(result)}"
    if result.measure is Measure.VALUE:
        return "the mean value"
    what = f"the number of {_things(result)}" if result.measure is Measure.EVENTS else "the total"
    days = result.follow_up_days
    return f"{what} in a subject's next {plural(days, 'day')}" if days else what


def _things(result: "Conclusion") -> str:
    if result.unit:
        return result.unit
    if (outcome := result.design.outcome) is not None:
        return f"{'cases' if result.is_share else 'units'} of {show(outcome)}"
    if result.measure is Measure.BAD_RATE:
        return "good readings" if result.higher_is_better else "bad readings"
    return "events" if result.measure is Measure.EVENTS else "units of value"


def _size(number: float, result: "Conclusion") -> str:
    return amount(100 * number, 2) if result.is_share else amount(number)


def _with_unit(number: float, result: "Conclusion") -> str:
    size = _size(number, result)
    if result.is_share:
        return f"{size} point{'s' * (size != '1')}"
    return paragraph(size, None if result.measure is Measure.EVENTS else result.unit)


def _signed(number: float, result: "Conclusion") -> str:
    return "+" * (number > 0) + _with_unit(number, result)


def in_brief(result: "Conclusion") -> str:
    """Return "-45 points (-58 to -30)" for a table, or nothing if there is no estimate."""
    if result.effect is None or result.interval is None:
        return ""
    low, high = ("+" * (end > 0) + _size(end, result) for end in result.interval)
    things = _things(result) if result.measure is Measure.EVENTS else None
    return paragraph(_signed(result.effect, result), things, f"({low} to {high})")


def net_in_brief(result: "Conclusion") -> str:
    """Return "+1,200 USD (-300 to +2,700)" for a table, or nothing if there is no sum with a known sign."""
    savings = result.savings
    if (
        savings is None
        or savings.net is None
        or savings.net_interval is None
        or result.higher_is_better is None
    ):
        return ""
    low, high = ("+" * (end > 0) + amount(end) for end in savings.net_interval)
    return f"{'+' * (savings.net > 0)}{money(savings.net, result.currency)} ({low} to {high})"


def say_size(result: "Conclusion", cause: str, rival: str) -> str | None:
    if (effect := result.effect) is None or result.interval is None:
        return None
    (low, high), beside = result.interval, _beside_the_base(result)
    sure = f"{100 * (1 - result.settings.alpha):g}% range"
    if result.headline is EffectFinding.INCONCLUSIVE:
        return (
            f"Compared with {rival}, {cause} may have cut {measured(result)} by up to "
            f"{_with_unit(-low, result)}, or raised it by up to {_size(high, result)} ({sure}). "
            f"The best estimate is {_signed(effect, result)}{f', or {beside}' if beside else ''}."
        )
    least, most = (_size(end, result) for end in sorted(map(abs, result.interval)))
    size = (
        f"{cause[:1].upper()}{cause[1:]} {'cut' if effect < 0 else 'raised'} {measured(result)} by about "
        f"{_with_unit(abs(effect), result)} ({sure} {least} to {most}), compared with {rival}."
    )
    return paragraph(size, beside and f"That is {beside}.", say_direction(result))


def _beside_the_base(result: "Conclusion") -> str | None:
    if not (share := result.relative_effect) or result.base is None or abs(share) < 1e-6:
        return None
    percent = amount(100 * abs(share), 2 + (abs(share) >= 1))
    return f"{percent}% {'more' if share > 0 else 'less'} than the {level(result.base, result)} without it"


def say_direction(result: "Conclusion") -> str | None:
    is_assumed = result.measure is Measure.EVENTS and result.settings.higher_is_better is None
    if is_assumed and result.headline is EffectFinding.HARMS and not result.in_doubt:
        return f"If more {_things(result)} are better, as with orders, set higher_is_better to true."
    if result.measure is Measure.EVENTS and result.higher_is_better:
        return f"More {_things(result)} are taken to be better."
    if result.higher_is_better is None or result.measure in (Measure.BAD_RATE, Measure.EVENTS):
        return None
    return f"A {'higher' if result.higher_is_better else 'lower'} value is taken to be better."


def say_costs(result: "Conclusion") -> str | None:
    settings, savings = result.settings, result.savings
    if settings.cost_per_unit is None:
        return None
    unit, adoption = (
        money(cost, result.currency, 12) if cost else "nothing"
        for cost in (settings.cost_per_unit, settings.cost_per_adoption)
    )
    thing = (
        f"of the {result.unit}"
        if result.unit
        else _things(result).replace("s of ", " of ", 1).removesuffix("s")
    )
    payer = "advised subject" if savings and savings.charged > savings.adoptions else "adoption"
    return f"Net results count {unit} for each {thing}, and {adoption} for each {payer}."


def say_estimates(result: "Conclusion") -> str | None:
    if (both := result.estimates) is None or both.change is None:
        return None
    change, adjusted = (
        f"{_signed(each.effect, result)} (standard error {_size(each.standard_error, result)})"
        for each in (both.change, both.adjusted)
    )
    return f"Comparing changes gives {change}, and comparing subjects with the same baseline {adjusted}."


def say_balance(result: "Conclusion") -> str | None:
    if not result.balance:
        return None
    widest = sorted(result.balance.items(), key=lambda each: -abs(each[1]))
    gaps = [f"{abs(gap):.2f} on {show(term)}" for term, gap in widest[:_TERMS_SHOWN]]
    if rest := len(widest) - len(gaps):
        gaps.append(f"less on {plural(rest, 'other term')}")
    return f"Beforehand, in standard deviations, the arms differed by {listed(gaps)}."


def say_looks(result: "Conclusion") -> str | None:
    if result.interval is None:
        return None
    return "This range is for one look, at the planned end." if result.one_look else LOOKS_NOTE


def say_refusal(result: "Conclusion", arms: Mapping[str, Arm]) -> str:
    """`arms` are keyed by the words that follow "subjects"."""
    if reason := result.reason or _REFUSALS.get(result.refusal_codes[0]):
        return reason
    floor = result.settings.min_per_arm
    missing = [
        f"{plural(floor - arm.subjects, 'more subject')} {words}"
        for words, arm in arms.items()
        if arm.subjects < floor
    ]
    return f"It needs {listed(missing or ['more subjects'])}, to have {floor:,} in each arm."


def say_needed(result: "Conclusion") -> str | None:
    if result.headline in (EffectFinding.RAISES, EffectFinding.LOWERS):
        return SAY_WHICH_WAY
    if result.headline is not EffectFinding.INCONCLUSIVE or not (result.estimates and result.interval):
        return None
    if result.driving_row is not None:
        return "First check the outcome that drives this result, which the warning names."
    if (needed := result.needed) is not None:
        more = f"About {plural(needed.subjects, 'more subject')}"
        if result.one_look:
            total = amount(result.subjects + needed.subjects, 2)
            more = f"A new {'trial' if result.design.randomised else 'study'} of about {total} subjects"
        return f"{more} would show an effect of {_with_unit(needed.effect, result)}, if there is one."
    change, adjusted = result.estimates.change, result.estimates.adjusted
    if change is not None and change.effect * adjusted.effect <= 0:
        return "The two ways of comparing do not agree, so a trial would settle it sooner than more subjects."
    most = max(map(abs, result.interval))
    if result.base and result.relative_effect is not None:
        return f"Any effect is under {amount(100 * most / result.base, 2)}% of the level without it."
    return f"Any effect is under {_with_unit(most, result)}."


def say_worth(result: "Conclusion", *, with_net: bool = True) -> str | None:
    if (savings := result.savings) is None:
        return None
    things = _things(result)
    better, worse = ("more", "fewer") if result.higher_is_better else ("fewer", "more")
    if result.unit and not result.unit.endswith("s") and needs_values(result.settings):
        better, worse = (word.replace("fewer", "less") for word in (better, worse))
    least, most = savings.avoided_interval
    if least < 0 < most:
        found = f"Anywhere from {amount(most, 2)} {better} {things} to {amount(-least, 2)} {worse}"
    else:
        ends = " to ".join(amount(end, 2) for end in sorted(map(abs, savings.avoided_interval)))
        size = abs(savings.avoided)
        found = f"About {amount(size, 2 + (size >= 100))} {better if most > 0 else worse} {things} ({ends})"
    if savings.charged > savings.adoptions:
        found += f", among {plural(savings.charged, 'advised subject')}"
    elif savings.adoptions:
        found += f", from {plural(savings.adoptions, 'adoption')}"
    if not with_net:
        return f"{found}."
    if (net := _say_net(savings, result)) is None:
        return f"{found}, so it may be a loss." if least < 0 < most else f"{found}."
    if result.higher_is_better is None:
        return f"{found}. If lower is better, {net}." if savings.avoided > 0 else f"{found}."
    if result.in_doubt or result.design.is_cut_short or result.design.undecided:
        return f"{found}. {'As the data stand' if result.in_doubt else 'On the log so far'}, {net}."
    return f"{found}. {net[0].upper()}{net[1:]}."


def _say_net(savings: "Savings", result: "Conclusion") -> str | None:
    if savings.net is None or savings.net_interval is None:
        return None
    (least, most), currency = savings.net_interval, result.currency
    gain, gained = ("gain", "gained") if result.higher_is_better else ("saving", "saved")
    if least < 0 < most:
        return (
            f"it may be a loss: the net result is from {money(-least, currency)} lost to "
            f"{money(most, currency)} {gained}, and the best estimate is {amount(abs(savings.net))} "
            f"{'lost' if savings.net < 0 else gained}"
        )
    ends = " to ".join(amount(end) for end in sorted(map(abs, savings.net_interval)))
    return f"that is a net {gain if least >= 0 else 'loss'} of about {money(abs(savings.net), currency)} ({ends})"


def paragraph(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))
