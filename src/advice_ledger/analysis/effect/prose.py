"""An effect in plain words: how large, what it was worth, and what is missing."""

import math
from collections.abc import Mapping

from advice_ledger.analysis.effect.conclusion import Conclusion
from advice_ledger.analysis.effect.plain import Arm, EffectFinding, EffectRefusal
from advice_ledger.analysis.effect.settings import Measure
from advice_ledger.text import listed, plural

COMPARISON_CAVEAT = (
    "A comparison cannot see a reason for adopting that left no trace in the readings, so for proof, "
    "withhold the advice from a random few in a trial."
)
LOOKS_NOTE = "Each range allows for looking as often as you like."
CHART_NOTE = "A chart's shading is two standard errors each side, a rough guide to chance."

LABELS = {
    EffectFinding.HELPS: "Helps",
    EffectFinding.HARMS: "Harms",
    EffectFinding.INCONCLUSIVE: "Not known yet",
    EffectFinding.REFUSED: "Not known yet",
}
_HEADLINES = {
    EffectFinding.HELPS: "The advice helps.",
    EffectFinding.HARMS: "The advice harms.",
    EffectFinding.INCONCLUSIVE: "Whether the advice helps is not known yet.",
    EffectFinding.REFUSED: "No estimate.",
}
MEASURED = {Measure.BAD_RATE: "the share of bad readings", Measure.VALUE: "the mean value"}
_REFUSALS = {
    EffectRefusal.NO_VARIATION: "The subjects of each arm all fared alike, so the error cannot be measured.",
    EffectRefusal.NO_VALUES: "The readings have no values. Log each one's value, or measure the bad rate.",
    EffectRefusal.VALUES_TOO_LARGE: "Some values are too large to compute with. Correct or retract them.",
    EffectRefusal.BASELINES_DO_NOT_OVERLAP: (
        "The earlier readings alone tell the arms apart, so there is no like to compare with like."
    ),
    EffectRefusal.SMALLER_ARM_TOO_UNIFORM: (
        "The arms differ, but the smaller one varies so little that this may be luck. It needs more subjects."
    ),
}


def headline(finding: EffectFinding) -> str:
    return _HEADLINES[finding]


def amount(number: float, digits: int = 3) -> str:
    """Return a few significant digits, with an exponent only at the extremes."""
    if not number or not 1e-5 < abs(number) < 1e15:
        return f"{number:z.{digits}g}"
    places = digits - 1 - math.floor(math.log10(abs(number)))
    text = f"{round(number, places):,.{max(places, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def level(number: float, measure: Measure) -> str:
    return f"{amount(100 * number, 2)}%" if measure is Measure.BAD_RATE else amount(number, 4)


def _size(number: float, measure: Measure) -> str:
    return amount(100 * number, 2) if measure is Measure.BAD_RATE else amount(number)


def _with_unit(number: float, measure: Measure) -> str:
    size = _size(number, measure)
    return f"{size} point{'s' * (size != '1')}" if measure is Measure.BAD_RATE else size


def in_brief(result: Conclusion) -> str:
    """Return "-45 points (-58 to -30)" for a table, or nothing if there is no estimate."""
    if result.effect is None or result.interval is None:
        return ""
    low, high = ("+" * (end > 0) + _size(end, result.measure) for end in result.interval)
    return f"{'+' * (result.effect > 0)}{_with_unit(result.effect, result.measure)} ({low} to {high})"


def say_size(result: Conclusion, cause: str, rival: str) -> str | None:
    if result.effect is None or result.interval is None:
        return None
    measure, (low, high) = result.measure, result.interval
    sure = f"{100 * (1 - result._alpha):g}% range"
    if result.finding is EffectFinding.INCONCLUSIVE:
        return (
            f"Compared with {rival}, {cause} may have cut {MEASURED[measure]} by up to "
            f"{_with_unit(-low, measure)}, or raised it by up to {_size(high, measure)} ({sure})."
        )
    least, most = (_size(end, measure) for end in sorted(map(abs, result.interval)))
    size = (
        f"{cause.capitalize()} {'cut' if result.effect < 0 else 'raised'} {MEASURED[measure]} by about "
        f"{_with_unit(abs(result.effect), measure)} ({sure} {least} to {most}), compared with {rival}."
    )
    return paragraph(size, say_direction(result))


def say_direction(result: Conclusion) -> str | None:
    """Only with fewer bad readings does it go without saying which way is better."""
    if result.measure is Measure.VALUE:
        return f"A {'higher' if result.higher_is_better else 'lower'} value is taken to be better."
    if result.higher_is_better:
        return "More bad readings are taken to be better, as asked; if you meant higher values, measure the value."
    return None


def say_costs(result: Conclusion) -> str | None:
    if result._cost_per_unit is None:
        return None
    thing = "bad reading" if result.measure is Measure.BAD_RATE else "unit of value"
    adoption = amount(result._cost_per_adoption, 12) if result._cost_per_adoption else "nothing"
    return f"Net results count {amount(result._cost_per_unit, 12)} for each {thing}, and {adoption} for each adoption."


def say_estimates(result: Conclusion) -> str | None:
    if (both := result.estimates) is None or both.change is None:
        return None
    change, adjusted = (
        f"{'+' * (each.effect > 0)}{_with_unit(each.effect, result.measure)} "
        f"(standard error {_size(each.standard_error, result.measure)})"
        for each in (both.change, both.adjusted)
    )
    return f"Comparing changes gives {change}, and comparing subjects with the same baseline {adjusted}."


def say_refusal(result: Conclusion, arms: Mapping[str, Arm]) -> str:
    """`arms` are keyed by the words that follow "subjects"."""
    if reason := _REFUSALS.get(result.refusal_codes[0]):
        return reason
    floor = result._min_per_arm
    missing = listed(
        f"{plural(floor - arm.subjects, 'more subject')} {words}"
        for words, arm in arms.items()
        if arm.subjects < floor
    )
    return f"It needs {missing}, to have {floor:,} in each arm."


def say_needed(result: Conclusion) -> str | None:
    if result.finding is not EffectFinding.INCONCLUSIVE or result.estimates is None:
        return None
    if result.needed is not None:
        more, size = plural(result.needed.subjects, "more subject"), result.needed.effect
        return f"About {more} would show an effect of {_with_unit(size, result.measure)}, if there is one."
    change, adjusted = result.estimates.change, result.estimates.adjusted
    if change is not None and change.effect * adjusted.effect <= 0:
        return "The two ways of comparing do not agree, so a trial would settle it sooner than more subjects."
    return "Any effect is small beside the differences between subjects."


def say_worth(result: Conclusion) -> str | None:
    if (savings := result.savings) is None:
        return None
    things = "bad readings" if result.measure is Measure.BAD_RATE else "units of value"
    better, worse = ("more", "fewer") if result.higher_is_better else ("fewer", "more")
    least, most = savings.avoided_interval
    if least < 0 < most:
        found = f"Anywhere from {amount(most, 2)} {better} {things} to {amount(-least, 2)} {worse}"
    else:
        ends = " to ".join(amount(end, 2) for end in sorted(map(abs, savings.avoided_interval)))
        found = f"About {amount(abs(savings.avoided), 2)} {better if most > 0 else worse} {things} ({ends})"
    if savings.adoptions:
        found += f", from {plural(savings.adoptions, 'adoption')}"
    if savings.net_interval is None:
        return f"{found}, so it may be a loss." if least < 0 < most else f"{found}."
    return f"{found}. {_say_net(*savings.net_interval)}"


def _say_net(least: float, most: float) -> str:
    if least >= 0:
        return f"That is a net saving of {amount(least)} to {amount(most)}."
    if most <= 0:
        return f"That is a net loss of {amount(-most)} to {amount(-least)}."
    return f"It may be a loss: the net result is from {amount(-least)} lost to {amount(most)} saved."


def paragraph(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))
