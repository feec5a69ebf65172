"""What needs a person now, each thing with its next step."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from advice_ledger.analysis.effect.answers import AnswerAction
from advice_ledger.analysis.effect.snapshots import name_advice
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.errors import NotFoundError
from advice_ledger.gate.scope import why_outdated
from advice_ledger.gate.standing import name_certificate
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.ledger.gate.status import PolicyStatus, load_status
from advice_ledger.ledger.saved_answers import SavedAnswers, read_answers
from advice_ledger.ledger.sync_failures import MOVED, SYNC_TROUBLES, forget_failure
from advice_ledger.results import Result
from advice_ledger.store.answers import load_latest_snapshots
from advice_ledger.store.gate.policies import load_names, load_withdrawals
from advice_ledger.store.metrics import has_asked
from advice_ledger.store.troubles import load_troubles
from advice_ledger.store.webhooks import load_oldest_due, load_webhooks
from advice_ledger.text import plural, show, suggest
from advice_ledger.values import check_id

if TYPE_CHECKING:
    from sqlalchemy import Connection

# Stopped advice still harmed, and a retired model's certificate stays broken. Neither is news for ever.
_STOPPED_AFTER = timedelta(days=30)
_LONGEST_BEHIND = timedelta(days=1)
_LONGEST_UNSENT = timedelta(hours=1)
_GATE_STEPS = {
    "certificate_broken": "See what the audits found before you certify it again.",
    "certificate_unwatched": "See how many acts are audited, and how many audits have no label.",
    "certificate_withdrawn": "See what it takes to certify it again.",
    "act_rate_moved": "Find out what has changed in the model or its cases.",
}


class NeedCode(StrEnum):
    CERTIFICATE_BROKEN = "certificate_broken"
    CERTIFICATE_UNWATCHED = "certificate_unwatched"
    CERTIFICATE_WITHDRAWN = "certificate_withdrawn"
    ACT_RATE_MOVED = "act_rate_moved"
    ADVICE_HARMS = "advice_harms"
    ADVICE_LOSES_MONEY = "advice_loses_money"
    ANSWER_IN_DOUBT = "answer_in_doubt"
    TRIAL_FINISHED = "trial_finished"
    SYNC_FAILING = "sync_failing"
    WEBHOOK_FAILING = "webhook_failing"
    WEBHOOK_WAITING = "webhook_waiting"
    ANSWERS_BEHIND = "answers_behind"


@dataclass(frozen=True, kw_only=True, slots=True)
class Need(Result):
    """One thing that needs a person. `name` is that of its policy, check, trial, sync or webhook.

    `command` starts the `next_step`, and follows `advice-ledger` and its options.
    """

    code: NeedCode
    name: str | None
    summary: str
    next_step: str
    command: str


@dataclass(frozen=True, kw_only=True, slots=True)
class LedgerStatus(Result):
    """What `needs` a person. Those about advice go by the answers at `answers_as_of`, which may be `behind`."""

    needs: tuple[Need, ...]
    answers_as_of: datetime | None
    behind: bool

    def describe(self) -> str:
        """Say how many things need a person."""
        count = plural(len(self.needs), "thing needs", "things need") if self.needs else "Nothing needs"
        return f"{count} a person."


class StatusMethods(HasContext):
    def status(self) -> LedgerStatus:
        """List what needs a person: in the gate, the answers, the trials, the syncs and the webhooks."""
        return survey(self).status

    def forget_sync_failure(self, name: str) -> None:
        """Take a sync that will not run again off the `status`. One that succeeds leaves it by itself."""
        if not forget_failure(self._context, name := check_id(name, "name")):
            failing = self._context.database.read(lambda each: load_troubles(each, *SYNC_TROUBLES))
            near = suggest(name, (each.name for each in failing))
            raise NotFoundError(f"no sync named {show(name)} is failing{near}")


class Survey(NamedTuple):
    """The status with what it was read from, which the overview and the metrics show too."""

    status: LedgerStatus
    saved: SavedAnswers
    policies: Sequence[PolicyStatus]


def survey(ledger: HasContext) -> Survey:
    context: Context = ledger._context
    saved, now = read_answers(context), context.now()

    def work(connection: "Connection") -> Survey:
        policies = [load_status(connection, name, now, brief=True) for name in load_names(connection)]
        needs = (
            *_in_the_gate(connection, policies, now),
            *_advice_to_stop(connection, saved, now),
            *_answers_in_doubt(saved),
            *_finished_trials(saved),
            *_failing_syncs(connection),
            *_failing_webhooks(connection, now),
            *_old_answers(saved, now),
        )
        return Survey(
            LedgerStatus(needs=needs, answers_as_of=saved.as_of, behind=saved.behind), saved, policies
        )

    return context.database.read(work, consistent=True)


def _need(code: str, name: str | None, summary: str, next_step: str, command: str) -> Need:
    """`{}` in the command stands for the name."""
    quoted = "" if name is None else "-- " * name.startswith("-") + shlex.quote(name)
    typed = command.format(quoted).strip()
    return Need(code=NeedCode(code), name=name, summary=summary, next_step=next_step, command=typed)


def _in_the_gate(connection: "Connection", policies: Sequence[PolicyStatus], now: datetime) -> Iterator[Need]:
    long_ago = now - _STOPPED_AFTER
    for policy in policies:
        old_breaks = {each.version for each in policy.breaks if each.broken_at < long_ago}
        for each in policy.certificates:
            if each.certificate.version not in old_breaks or has_asked(
                connection, policy.name, each.source, long_ago
            ):
                for warning in each.warnings:
                    yield _need(
                        warning.code, policy.name, warning.message, _GATE_STEPS[warning.code], "gate show {}"
                    )
        for code, source, ended_at, summary in _without_a_certificate(connection, policy):
            if (ended_at and ended_at >= long_ago) or has_asked(connection, policy.name, source, long_ago):
                yield _need(code, policy.name, summary, _GATE_STEPS[code], "gate show {}")


def _without_a_certificate(
    connection: "Connection", policy: PolicyStatus
) -> Iterator[tuple[str, str | None, datetime | None, str]]:
    """Yield the code, the source, the time and the summary for calls that once could act, and are now all held."""
    for each in policy.certificates:
        if each.standing == "outdated":
            why = why_outdated(each.certificate, policy.fingerprint, policy.terms)
            named = name_certificate(policy.name, each.source)
            summary = f"{named} no longer applies, so its calls are all held: {why}."
            yield "certificate_withdrawn", each.source, each.certificate.earned_at, summary
    if policy.kind == "checks" and not policy.hold_reason:  # settings made by hand act with no certificate
        return
    breaks = {each.version: each for each in policy.breaks}
    for source, (version, at) in load_withdrawals(connection, policy.name).items():
        # Failing to certify it again withdraws the broken certificate, and mends nothing.
        if broke := breaks.get(version):
            summary = (
                f"{broke.describe()} {show(policy.name)} has none in its place, so those calls are all held."
            )
            yield "certificate_broken", source, broke.broken_at, summary
        else:
            named = name_certificate(policy.name, source)
            summary = f"{named} was withdrawn on {at:%Y-%m-%d}, and its calls are all held."
            yield "certificate_withdrawn", source, at, summary


def _advice_to_stop(connection: "Connection", saved: SavedAnswers, now: datetime) -> Iterator[Need]:
    long_ago = now - _STOPPED_AFTER
    ceased = {check for check, at in saved.last_advised.items() if at < long_ago}
    known = load_latest_snapshots(connection) if ceased else {}
    for each in saved.answers:
        last = known.get(each.check_key) if each.check_key in ceased else None
        if each.action is AnswerAction.STOP and not (
            last and last.action is AnswerAction.STOP and last.changed_at < long_ago
        ):
            advice = name_advice(each.check_key)
            yield _need(
                "advice_harms" if each.finding == "harms" else "advice_loses_money",
                each.check_key,
                f"Stop {advice if each.title == each.check_key else f'{show(each.title)}, {advice}'}. {each.why}",
                f"Read the evidence, and stop giving it. It leaves this list {_STOPPED_AFTER.days} days later.",
                "answers {}",
            )


def _answers_in_doubt(saved: SavedAnswers) -> Iterator[Need]:
    step = "Mend the data, or accept the warning."
    for each in saved.answers:
        if each.result.in_doubt:
            summary = (
                f"A possible mistake in the data could reverse the answer for {name_advice(each.check_key)}."
            )
            yield _need("answer_in_doubt", each.check_key, summary, step, "answers {}")


def _finished_trials(saved: SavedAnswers) -> Iterator[Need]:
    for answer in saved.answers:
        for result in (answer.result, *answer.other_trials):
            if isinstance(result, TrialResult) and result.one_look and result.trial.stopped_at is None:
                then = "see how to find out more" if answer.action is AnswerAction.FIND_OUT else "act on it"
                yield _need(
                    "trial_finished",
                    result.trial.name,
                    f"The trial {show(result.trial.name)} has reached its planned size, so its result is final.",
                    f"Stop the trial, then read the answer and {then}.",
                    "trial stop {}",
                )


def _failing_syncs(connection: "Connection") -> Iterator[Need]:
    for each in load_troubles(connection, *SYNC_TROUBLES):
        summary = f"{each.summary} That began at {each.since:%Y-%m-%d %H:%M} UTC."
        next_step = "Run it by hand to see the whole error. If it is retired, use status --forget-sync."
        if each.type == MOVED:
            next_step = "If they have moved, retract the old ones; that run's warning names the first. Then clear this."
        command = "status --forget-sync {}" if each.type == MOVED else "sync FILE"
        yield _need("sync_failing", each.name, summary, next_step, command)


def _failing_webhooks(connection: "Connection", now: datetime) -> Iterator[Need]:
    oldest = load_oldest_due(connection)
    for each in load_webhooks(connection):
        its, waiting = f"The webhook {show(each.name)}", plural(each.pending, "unsent message")
        if each.disabled_at:
            said = (
                f"{its} answered 410 Gone, so it gets nothing more.",
                "Remove it, and add it again to resume.",
            )
            yield _need("webhook_failing", each.name, *said, "webhook remove {}")
        elif each.last_error:
            said = f"{its} has {waiting}: {each.last_error}.", "Mend its receiver, or remove it."
            yield _need("webhook_failing", each.name, *said, "webhook list")
        elif now - oldest.get(each.name, now) > _LONGEST_UNSENT:
            said = (
                f"{its} has {waiting}, and nothing has tried to send them.",
                "Schedule refresh, or run serve.",
            )
            yield _need("webhook_waiting", each.name, *said, "refresh")


def _old_answers(saved: SavedAnswers, now: datetime) -> Iterator[Need]:
    if saved.as_of is None:
        summary = "The answers have not been counted yet, so advice that harms would not be listed."
    elif saved.behind and now - saved.as_of > _LONGEST_BEHIND:
        summary = f"The answers are those of {saved.as_of.date()}, and the ledger has moved on."
    else:
        return
    yield _need("answers_behind", None, summary, "Schedule refresh, or run serve.", "refresh")
