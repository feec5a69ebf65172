"""How the overview and the report open: what to stop, keep and find out."""

from collections.abc import Sequence

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.answers import Answer, AnswerAction
from advice_ledger.text import listed, plural, printable

_MOST_NAMES = 3


def by_action(answers: Sequence[Answer]) -> dict[AnswerAction, list[Answer]]:
    found = {action: [each for each in answers if each.action is action] for action in AnswerAction}
    return {action: some for action, some in found.items() if some}


def say_what_to_do(answers: Sequence[Answer]) -> str:
    def say(action: AnswerAction, some: Sequence[Answer]) -> str:
        names = [f"“{printable(each.title)}”" if each.title else "the advice with no check" for each in some]
        what = listed(names) if len(some) <= _MOST_NAMES else f"{plural(len(some), 'kind')} of advice"
        return f"{prose.ACTIONS[action]}{' about' * (action is AnswerAction.FIND_OUT)} {what}."

    return " ".join(say(*each) for each in by_action(answers).items())


def say_money(answer: Answer) -> tuple[str, str]:
    """Return a figure and its gloss. A sum that may be a gain or a loss is shown only as its range."""
    least, most = answer.net_interval or (0, 0)
    gain, gained = ("gain", "gained") if answer.result.higher_is_better else ("saving", "saved")
    if least < 0 < most:
        lost, won = (prose.money(each, answer.currency) for each in (-least, most))
        return "", f"Net result from {lost} lost to {won} {gained}"
    ends = " to ".join(prose.amount(end) for end in sorted((abs(least), abs(most))))
    gloss = f"net {gain if least >= 0 else 'loss'} ({ends}){', as the data stand' * answer.result.in_doubt}"
    return prose.money(abs(answer.net or 0), answer.currency), gloss


def say_currencies(answers: Sequence[Answer]) -> str | None:
    currencies = sorted({each.currency or "an unnamed one" for each in answers if each.net is not None})
    if len(currencies) < 2:
        return None
    return (
        f"The costs are in more than one currency, {listed(map(printable, currencies))}. Nothing is converted, "
        "so each is ranked apart. To rank them together, give every cost in one currency."
    )
