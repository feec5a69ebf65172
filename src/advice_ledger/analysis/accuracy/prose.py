"""An accuracy or a comparison in plain words."""

from advice_ledger.analysis.accuracy.classes import ClassAccuracy
from advice_ledger.analysis.accuracy.comparison import Comparison, GroupComparison
from advice_ledger.analysis.accuracy.estimate import Accuracy, GroupAccuracy, Reach
from advice_ledger.analysis.calibration.pairs import Label
from advice_ledger.analysis.divergence.prose import describe_p_value
from advice_ledger.results import Caveat
from advice_ledger.text import plural, show

REACH_WORDS = {
    Reach.ALL_LABELLED: "all calls",
    Reach.RANDOM: "all calls, by random labels",
    Reach.ASSUMED: "all calls, if the labelled are typical",
    Reach.PARTIAL: "only some calls",
    Reach.NONE: "no labels",
}
_LABELS = {Label.AGREEMENT: "a person's judgment", Label.OUTCOME: "a later outcome"}
_SIGNIFICANT = 0.05
_FEW_LABELS, _RARER = 20, 3


def describe_interval(group: GroupAccuracy) -> str:
    return describe_range(group.interval)


def describe_range(interval: tuple[float, float] | None) -> str:
    return "-" if interval is None else "{:.1%} to {:.1%}".format(*interval)


def describe_accuracy(result: Accuracy) -> str:
    return " ".join(filter(None, (_describe_overall(result), describe_classes(result))))


def describe_classes(result: Accuracy) -> str:
    """Say what one figure for all calls hides: how easy the cases are, and the word that it misses most."""
    commonest, interval = result.commonest, result.overall.interval
    if not commonest or not interval or result.overall.reach is Reach.PARTIAL or len(result.classes) < 2:
        return ""
    sentences = [
        f"Always answering {show(commonest.word)} would be right {commonest.accuracy:.1%} of the time."
    ]
    missed = [
        (each.recall_interval[1], each.word, each)
        for each in result.classes
        if each.recall is not None and each.recall_interval and each.recall_interval[1] < interval[0]
    ]
    if missed:
        *_, worst = min(missed)
        sentences.append(
            f"Of the cases that are truly {show(worst.word)}, the engine finds only {worst.recall:.1%} "
            f"({describe_range(worst.recall_interval)})."
        )
    return " ".join(sentences)


def rare_words(result: Accuracy) -> list[ClassAccuracy]:
    """Return the words with too few labels, where a sample by the engine's word would find them more."""
    most = max((each.calls for each in result.classes), default=0)
    return [
        each
        for each in result.classes
        if each.labelled < min(_FEW_LABELS, each.calls) and _RARER * each.calls < most
    ]


def _describe_overall(result: Accuracy) -> str:
    found = describe_group(result.overall, _LABELS[result.label])
    if result.overall.accuracy is not None or not result.overall.calls:
        return found
    if result.label is Label.AGREEMENT:
        return f"{found} Draw a random sample of about 100, and review it."
    return f"{found} Report outcomes, for all calls or for a random sample."


def describe_group(whole: GroupAccuracy, label: str) -> str:
    if not whole.calls:
        return "The accuracy is not known: there are no calls."
    if whole.accuracy is None:
        return f"The accuracy is not known: none of the {plural(whole.calls, 'call')} has {label}."
    figure = f"{whole.accuracy:.1%}"
    interval = f"(95% interval {describe_interval(whole)})"
    counts = f"{whole.labelled:,} of its {plural(whole.calls, 'call')} have {label}, and it matched {whole.correct:,}."
    lead = f"The engine is right about {figure} of the time {interval}. {counts}"
    return {
        Reach.RANDOM: f"{lead} Labels drawn at random speak for the rest, weighted by their chance of review.",
        Reach.ASSUMED: f"{lead} This assumes that labels which were not drawn at random are typical of the rest.",
        Reach.PARTIAL: f"The engine's accuracy over all of its calls is not known. On {whole.covered:,} of them it is "
        f"{figure} {interval}. {counts}",
    }.get(whole.reach, lead)


def group_warnings(result: Accuracy) -> list[Caveat]:
    """Return the groups' warnings: one of each kind, naming the first group that has it."""
    warned: dict[str, list[tuple[GroupAccuracy, Caveat]]] = {}
    for group in result.groups:
        for each in group.warnings:
            if each not in result.warnings:
                warned.setdefault(each.code, []).append((group, each))
    found = []
    for code, ((group, first), *others) in warned.items():
        period = f" in {group.period}" if group.period not in (None, group.group) else ""
        more = (
            f" ({plural(len(others), 'other group has', 'other groups have')} this warning too.)"
            if others
            else ""
        )
        found.append(Caveat(code=code, message=f"For {show(group.group)}{period}: {first.message}{more}"))
    return found


def describe_points(share: float) -> str:
    return f"{100 * share:+.1f}"


def describe_comparison(result: Comparison) -> str:
    first, second = show(result.first.group), show(result.second.group)
    if result.difference is None or result.interval is None or result.p_value is None:
        if result.paired:
            return (
                f"It is too early to say. {first} and {second} differ on {result.unlabelled_disagreements:,} of "
                f"{plural(result.shared_cases, 'shared case')}, and none of those has {_LABELS[result.label]}. "
                "Label them, or a random sample, on either source's pair."
            )
        bare = first if result.first.accuracy is None else second
        return f"It is too early to say: no call of {bare} has {_LABELS[result.label]}."
    if result.p_value >= _SIGNIFICANT:
        lead = f"The labels do not show that either of {first} and {second} is right more often"
    else:
        lead = f"{second} is right {'more' if result.difference > 0 else 'less'} often than {first}"
        doubtful = any(each.code != "no_shared_cases" for each in result.warnings)
        lead += ("" if result.paired else ", on different cases") + (
            ", but see the warnings" if doubtful else ""
        )
    low, high = map(describe_points, result.interval)
    change = (
        f"Going from {first} to {second} changes accuracy by {describe_points(result.difference)} points "
        f"(95% interval {low} to {high})."
    )
    sentences = [f"{lead} ({describe_p_value(result.p_value)}).", change]
    if result.paired:
        sentences.append(
            f"Of {plural(result.shared_cases, 'shared case')}, only {first} was right on {result.only_first_right:,}, "
            f"and only {second} on {result.only_second_right:,}."
        )
    if result.paired and result.weighted:
        sentences.append("Those are counts of labels; the change weights each by its chance of review.")
    if result.unlabelled_disagreements:
        sentences.append(f"They differ on {result.unlabelled_disagreements:,} more that have no label yet.")
    return " ".join(sentences)


def describe_change(result: GroupComparison) -> str:
    if result.difference is None or result.interval is None:
        return "not known"
    low, high = map(describe_points, result.interval)
    return f"{describe_points(result.difference)} points ({low} to {high})"
