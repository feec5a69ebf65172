"""Everything that keeps a ledger up to date, for a scheduler and for the server's chores."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.answers import summarise_answers
from advice_ledger.analysis.effect.snapshots import AnswerSnapshot
from advice_ledger.errors import ConflictError, LedgerError
from advice_ledger.events import Event
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.files.sync import SyncLike
from advice_ledger.ledger.cases import check_names
from advice_ledger.ledger.context import Context, HasContext, time_sorted_id
from advice_ledger.ledger.gate.watching import check_policy
from advice_ledger.ledger.grades import regrade_stale
from advice_ledger.ledger.report import Report, write_report
from advice_ledger.ledger.saved_answers import save_answers
from advice_ledger.ledger.status import survey
from advice_ledger.ledger.sync import Synced, SyncMethods
from advice_ledger.ledger.sync_failures import name_of, note_failure
from advice_ledger.ledger.webhooks import deliver_due
from advice_ledger.ledger.webhooks.notices import REPORT
from advice_ledger.results import Result
from advice_ledger.store.gate.policies import load_names
from advice_ledger.store.grades.settings import has_rival
from advice_ledger.store.webhooks import enqueue_report, load_webhooks
from advice_ledger.text import plural, show

if TYPE_CHECKING:
    from sqlalchemy import Connection

_T = TypeVar("_T")
_LINES_A_LIST = 10
_SAVING = "saving the answers"
_GONE = "it answered 410 Gone, so it got no report; to resume, remove it and add it again"


@dataclass(frozen=True, kw_only=True, slots=True)
class Refreshed(Result):
    """What each step did. `answers` has the snapshots that were added. `errors` says why a step failed."""

    synced: Sequence[Synced]
    graded: int
    answers: Sequence[AnswerSnapshot]
    report: Report | None
    delivered: int
    errors: Mapping[str, str]

    def describe(self) -> str:
        """Say what was done."""
        done = f"Graded {plural(self.graded, 'decision')} and sent {plural(self.delivered, 'message')}."
        if self.answers:
            return f"{done} Added {plural(len(self.answers), 'new or changed answer')} to the history."
        return done if _SAVING in self.errors else f"{done} The answers are up to date."


class RefreshMethods(HasContext):
    def refresh(
        self, *syncs: SyncLike, report: PathLike | None = None, send_to: Iterable[str] | None = None
    ) -> Refreshed:
        """Run the `syncs`, regrade, save the answers, check the gates, and send what is queued.

        It can also write the `report`, and send that to the webhooks named in `send_to`. A step that fails is
        in the result's `errors`, and the others still run, so that people hear of it.
        """
        context, names = self._context, check_names(send_to, "send_to")
        errors: dict[str, Exception] = {}

        def attempt(step: str, work: Callable[[], _T]) -> _T | None:
            try:
                return work()
            except (LedgerError, OSError) as error:
                errors[step] = error
                return None

        synced = [attempt(f"the sync {show(_label(each))}", partial(_sync, context, each)) for each in syncs]
        try:
            policy = context.database.read(context.policy_on)
        except LedgerError as error:  # no other step can run, and a first sync's fault says more than this
            raise next(iter(errors.values()), error) from None
        regraded = attempt("grading", partial(regrade_stale, context, policy))
        answers = attempt(_SAVING, partial(_save_unless_a_server_differs, context))
        attempt("checking the gates", partial(check_gates, self))
        written = attempt("the report", partial(_report, context, report, names)) if report or names else None
        sent = attempt("sending", partial(deliver_due, self))
        hooks = context.database.read(load_webhooks) if names else ()
        gone = [each.name for each in hooks if each.disabled_at and each.name in (names or ())]
        unsent = {**dict.fromkeys(gone, _GONE), **(sent.errors if sent else {})}
        refused = {f"the webhook {show(name)}": why for name, why in unsent.items()}
        return Refreshed(
            synced=tuple(filter(None, synced)),
            graded=regraded.graded if regraded else 0,
            answers=tuple(answers or ()),
            report=written if report else None,
            delivered=sent.delivered if sent else 0,
            errors={step: str(error) for step, error in errors.items()} | refused,
        )


def check_gates(ledger: HasContext) -> None:
    """Find what no ruling has: a break after the last one, an unwatched certificate, or an act rate that moved."""
    context = ledger._context
    for name in context.database.read(load_names):
        context.database.write(partial(check_policy, name=name, stamp=context.stamp()))


def keep_answers(ledger: HasContext) -> None:
    """Servers whose own settings differ go by the stored ones, or each would overturn the other's answers."""
    context = ledger._context
    save_answers(replace(context, own_policy=None) if _has_rival(context) else context)


def _save_unless_a_server_differs(context: Context) -> list[AnswerSnapshot]:
    if _has_rival(context):
        raise ConflictError(
            "a running server has other grade settings, so the answers are left to it. To agree on one set, "
            "run: advice-ledger settings set, and give no process flags or a file of its own"
        )
    return save_answers(context)


def _has_rival(context: Context) -> bool:
    return context.database.read(lambda each: has_rival(each, context.policy_on(each), context.now()))


def _label(sync: SyncLike) -> str:
    return name_of(sync) if isinstance(sync, Mapping) else str(sync)


def _sync(context: Context, sync: SyncLike) -> Synced:
    try:
        return SyncMethods(context).sync(sync)
    except (LedgerError, OSError) as error:
        # By hand that is a slip, but here the file has gone and nobody is looking.
        if not isinstance(sync, Mapping) and not Path(check_path(sync)).is_file():
            note_failure(context, name_of(sync), error)
        raise


def _report(context: Context, path: PathLike | None, names: Sequence[str] | None) -> Report:
    with tempfile.TemporaryDirectory(prefix="advice-ledger-") as folder:
        written = write_report(context, path or Path(folder, "report.html"), {})
        if names:
            page, event = Path(written.path).read_text(encoding="utf-8"), _summarise(context)

            def work(connection: "Connection") -> None:
                now = context.now()
                enqueue_report(connection, names, time_sorted_id(now), event, now, report=page)

            context.database.write(work)
    return written


def _summarise(context: Context) -> Event:
    """A chat may take no file, so the message says the gist itself."""
    status, saved, _ = survey(HasContext(context))
    lines = [summarise_answers(saved.answers)] if saved.answers else []
    for each in saved.answers[:_LINES_A_LIST]:
        # Two checks' advice can have the same words.
        title = each.title if each.check_key in (None, each.title) else f"{each.title} ({each.check_key})"
        advice = f"- {title or 'Advice with no check'}: {prose.ACTIONS[each.action]}."
        lines.append(prose.paragraph(advice, each.why, each.how_much, each.worth))
    lines += [status.describe(), *(f"- {each.summary}" for each in status.needs[:_LINES_A_LIST])]
    return Event(REPORT, "\n".join(" ".join(each.splitlines()) for each in lines), {})
