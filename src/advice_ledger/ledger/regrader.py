"""Regrading in the background, beside other processes that may have other settings."""

import logging
import uuid
from datetime import datetime, timedelta
from functools import partial

from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.instants import EARLIEST
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.grades import regrade_stale
from advice_ledger.store.grades import heads, settings

_log = logging.getLogger(__name__)
_RENEW_EVERY = timedelta(seconds=20)
_OTHER_SETTINGS = (
    "another process grades this ledger under other settings. Its grades are kept until their readings change. "
    "To agree on one set, run: advice-ledger settings set, and give no process flags or a file of its own"
)


class Regrader:
    """Grades whatever has new readings or records.

    It overwrites a grade for its settings alone only once, when its own come into force: at its start, or when
    the stored ones are set. Otherwise two processes would undo each other's work for ever.
    """

    def __init__(self, ledger: HasContext, *, longest_pause: timedelta) -> None:
        self._context = ledger._context
        self._id = uuid.uuid4().hex
        self._lifetime = longest_pause + 2 * _RENEW_EVERY
        self._announced: tuple[datetime, GradePolicy | None] = (EARLIEST, None)
        self._first_policy: GradePolicy | None = None
        self._applied: GradePolicy | None = None
        self._has_warned = False

    def run_once(self) -> int:
        """Return how many decisions were graded."""
        context, policy = self._context, self._context.policy
        self._first_policy = self._first_policy or policy
        self._announce(policy)
        was_just_set = self._applied is not None or policy != self._first_policy
        apply = policy != self._applied and (was_just_set or not self._has_rival(policy))
        done = regrade_stale(context, policy, for_settings=apply, progress=lambda _: self._announce(policy))
        if apply:
            self._applied = policy
        elif not self._has_warned and self._differs_from_others(policy):
            self._has_warned = True
            _log.warning(_OTHER_SETTINGS)
        return done.graded

    def leave(self) -> None:
        self._context.database.write(partial(settings.remove_regrader, id=self._id))

    def _announce(self, policy: GradePolicy) -> None:
        now, (last, announced) = self._context.now(), self._announced
        if policy != announced or now - last >= _RENEW_EVERY:
            self._context.database.write(
                lambda each: settings.announce_regrader(each, self._id, policy, now, self._lifetime)
            )
            self._announced = now, policy

    def _has_rival(self, policy: GradePolicy) -> bool:
        return self._context.database.read(lambda each: settings.has_rival(each, policy, self._context.now()))

    def _differs_from_others(self, policy: GradePolicy) -> bool:
        found = self._context.database.read(partial(heads.has_other_settings, policy=policy))
        # Settings that were stored a moment ago are no quarrel: the next round applies them.
        return (found or self._applied is None) and self._context.policy == policy
