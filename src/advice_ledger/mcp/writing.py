"""The tools that write. Each docstring is what the agent is told."""

from collections.abc import Sequence
from typing import Any, Literal

from advice_ledger.analysis.accuracy.cases import CASE_KEY
from advice_ledger.analysis.accuracy.samples import DrawnSample
from advice_ledger.batches import read_batch
from advice_ledger.errors import ConflictError, InvalidValueError, LedgerError
from advice_ledger.gate.evidence import Evidence
from advice_ledger.ledger import Ledger
from advice_ledger.ledger.reviews import Action, ItemKind
from advice_ledger.ledger.reviews.blind import discreet_conflict, having_looked
from advice_ledger.ledger.tokens import find_judgment
from advice_ledger.mcp.reading import described
from advice_ledger.records import Decision, JudgmentPair, Kind, Observation, Recommendation

WRITES_FLAG = "--allow-writes"
REVIEWS_FLAG = "--allow-reviews"
_MOST_IDS = 200


class WritingTools:
    def __init__(self, ledger: Ledger, *, may_judge: bool) -> None:
        self._ledger = ledger
        self._may_judge = may_judge

    def log(
        self,
        recommendations: Sequence[Recommendation] = (),
        decisions: Sequence[Decision] = (),
        observations: Sequence[Observation] = (),
        pairs: Sequence[JudgmentPair] = (),
    ) -> object:
        """Store records, all or none. Records with ids are safe to send again. Instants need a time zone.

        Give advice the `check_key` of the readings that will show whether it worked, and the basis
        model-proposed unless it rests on readings. An observation is `exposed` if the advice applied to it.
        Unless this server allows reviews, decisions and a pair's judgment or outcome are left to people.
        """
        records = read_batch(dict(zip(Kind, (recommendations, decisions, observations, pairs), strict=True)))
        if not records:
            raise InvalidValueError("log needs at least one record")
        if not self._may_judge and (judgment := find_judgment(records)):
            raise forbidden(judgment, REVIEWS_FLAG)
        try:
            added = self._ledger.add(*records.values())
        except ConflictError as error:
            raise (discreet_conflict(error, self._ledger) if pairs and self._may_judge else error) from None
        if len(added.ids) <= _MOST_IDS:
            return added
        note = (
            f"Only the first {_MOST_IDS} ids are listed. To know them all, give ids or log fewer at a time."
        )
        return added.to_dict() | {"ids": added.ids[:_MOST_IDS], "note": note}

    def save_grade(self, decision_id: str) -> object:
        """Grade one decision under the ledger's settings, and add the grade to its history if it changed."""
        return described(self._ledger.grade(decision_id))

    def regrade(self) -> object:
        """Save a fresh grade for every decision whose readings or settings changed."""
        return self._ledger.regrade()

    def assign_to_trial(self, trial: str, subject_id: str, metadata: dict[str, Any] | None = None) -> object:
        """Ask just before showing a subject the advice under trial. If `withheld`, log it but do not show it.

        The first call starts the subject's follow-up, and later ones give the same arm. `metadata` is what is
        known of the subject beforehand, such as its site.
        """
        return self._ledger.trials.assign(trial, subject_id, metadata=metadata)

    def draw_sample(
        self,
        size: int,
        source: str | None = None,
        group: str | None = None,
        by: Literal["engine_judgment"] | None = None,
    ) -> object:
        """Put `size` waiting pairs, drawn at random, first in the review queue, so that `accuracy` can use them.

        With `by`, it draws equally from each of the engine's words, which reaches a rare one.
        """
        reviews = self._ledger.reviews
        return DrawnSample.of(
            reviews.sample(size, source=source, group=group, by=by), reviews.sample_of
        ).sample

    def queue_disagreements(
        self, first: str, second: str, queue: int, on: str = CASE_KEY, group: str | None = None
    ) -> object:
        """Put up to `queue` unlabelled cases on which two sources differ first in the queue, to settle `compare`."""
        return self._ledger.compare(first, second, on=on, group=group, queue=queue, limit=0)

    def ask_gate(
        self,
        policy: str,
        entity_id: str,
        event: str,
        evidence: Evidence,
        idempotency_key: str,
        source: str | None = None,
        confidence: float | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> object:
        """Ask a six-check policy whether an action may be taken unreviewed. Take it only if `outcome` is act.

        A hold waits for review; `get_ruling` shows the answer later. Each call moves the entity one step through
        the policy, so use a new `idempotency_key` for each event, and the same one to retry.
        """
        return self._ledger.gate.decide(
            policy,
            entity_id,
            event,
            evidence,
            idempotency_key=idempotency_key,
            source=source,
            confidence=confidence,
            metadata=metadata,
        )

    def propose(
        self,
        policy: str,
        entity_id: str,
        action: str,
        confidence: float | None = None,
        source: str | None = None,
        metadata: dict[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> object:
        """Ask a threshold policy whether your call may stand unreviewed. Act only if `outcome` is act.

        It needs your `confidence`, from 0 to 1, and as `source` your model's name and version. Put the case in
        `metadata`, for the reviewer. A hold waits for review; `get_ruling` shows the answer later. Never ask
        again with a higher confidence.
        """
        return self._ledger.gate.propose(
            policy,
            entity_id,
            action,
            confidence,
            source=source,
            metadata=metadata,
            idempotency_key=idempotency_key,
        )


class ReviewingTools:
    def __init__(self, ledger: Ledger) -> None:
        # Nobody knows what the agent has told its person, or has read from another server.
        self._reviews, self._gate = having_looked(ledger).reviews, ledger.gate

    def review(
        self,
        kind: ItemKind,
        id: str,
        action: Action,
        revision: int,
        value: str | None = None,
        note: str | None = None,
    ) -> object:
        """Record a person's call on an item, with one of its `actions` and the `revision` that they saw.

        It counts as human judgment, so pass on what a person decided and never judge your own advice.
        override takes their judgment as `value`; outcome takes what happened (good or bad, for a
        recommendation); could_not_confirm and note need a `note`. After a stale_review error, read the item again.
        """
        return self._reviews.submit(kind, id, action, revision=revision, value=value, note=note)

    def review_ruling(
        self, ruling_id: str, human_judgment: str | None = None, later_outcome: str | None = None
    ) -> object:
        """Pass on a person's call on any ruling of the gate, or the action that turned out to be right."""
        return self._gate.review(ruling_id, human_judgment=human_judgment, later_outcome=later_outcome)

    def undo_review(self, event_id: str, revision: int, note: str | None = None) -> object:
        """Take back one of an item's `events`. `revision` is the item's."""
        return self._reviews.undo(event_id, revision=revision, note=note)


def forbidden(what: str, flag: str) -> LedgerError:
    return LedgerError(f"{what} is not allowed: this server was started without {flag}", code="forbidden")
