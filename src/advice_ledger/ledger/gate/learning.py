"""Earning a certificate: choose the history, count the attempt, learn, and put the result in force."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate import LearnedSettings, PastCase, PolicyTerms, Truth
from advice_ledger.gate.certificate import check_max_risk
from advice_ledger.gate.evidence import check_history
from advice_ledger.gate.history import Lesson, issue
from advice_ledger.gate.scope import TruthLike, some_names
from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.ledger.gate.history import Wanted, from_cases, from_ledger
from advice_ledger.ledger.gate.in_force import InForce, check_certificate, load_in_force
from advice_ledger.ledger.gate.policies import PolicyMethods, given_terms
from advice_ledger.results import Caveat
from advice_ledger.store.gate import history as past
from advice_ledger.store.gate import policies
from advice_ledger.store.gate.policies import PolicyHead
from advice_ledger.text import show
from advice_ledger.values import check_boolean, check_id, check_integer, check_name

if TYPE_CHECKING:
    from sqlalchemy import Connection


class LearningMethods(PolicyMethods):
    def learn(
        self,
        policy: str,
        max_risk: float,
        *,
        history: Iterable[PastCase | Mapping[str, Any]] | None = None,
        since: InstantLike | None = None,
        seed: int = 0,
        save: bool = True,
        source: str | None = None,
        group: str | None = None,
        random_sample: bool = False,
    ) -> LearnedSettings:
        """Learn settings or a threshold, and put them in force, even those that hold everything.

        Without a `history`, it uses the audited rulings that have a label, from `since` on, or else from the
        last break. A threshold is for one `source`, and also uses its logged pairs (of one `group`, if given),
        if they are all labelled, were drawn by `reviews.sample`, or are what you say is a `random_sample`.

        Each try on overlapping cases must meet a stricter test. `save=False` changes no settings, but is a try.
        """
        wanted = self._wanted(policy, max_risk, source, group, since, random_sample)
        seed, database = check_integer(seed, "seed", maximum=2**63 - 1), self._context.database
        if wanted.since is not None and history is not None:
            raise InvalidValueError(
                "since picks among the ledger's rulings, so it cannot go with a history", field="since"
            )
        cases = None if history is None else check_history(history)
        head, in_force = database.write(lambda each: self._note_breaks(each, wanted.policy))
        chart = in_force.gate.chart if in_force.gate else None
        by_threshold = chart is None
        if cases is not None and by_threshold:
            raise InvalidValueError(
                f"{show(policy)} is a threshold policy; import its history as pairs, and give their source",
                field="history",
            )
        if not by_threshold and (group is not None or random_sample):
            raise InvalidValueError("group and random_sample are for a threshold policy's logged pairs")
        found = database.read(
            lambda each: (
                from_ledger(each, wanted, in_force.terms, chart)
                if cases is None
                else from_cases(each, wanted, cases)
            ),
            consistent=True,
        )
        lesson = Lesson(found, by_threshold, wanted.max_risk, seed, in_force.settings)
        learned = lesson.learn(database.write(lambda each: self._count_attempt(each, wanted.policy, lesson)))
        return (
            database.write(lambda each: self._put_in_force(each, head, lesson, learned)) if save else learned
        )

    def certify(
        self,
        policy: str,
        max_risk: float,
        *,
        source: str | None = None,
        truth: TruthLike | None = None,
        group: str | None = None,
        random_sample: bool = False,
    ) -> LearnedSettings:
        """Do `save_threshold` and `learn` in one step, from a source's logged pairs. A refusal saves nothing."""
        if source is None:
            known = tuple(self._context.database.read(past.load_logged_sources))
            choice = f"choose {some_names(known, 'or')}" if known else "any name will do, such as model-v1"
            raise InvalidValueError(
                f"give the source (--source), which is the model that made the calls: {choice}",
                field="source",
            )
        wanted = self._wanted(policy, max_risk, source, group, None, random_sample)

        def rehearse(connection: "Connection") -> PolicyTerms:
            head = policies.find_head(connection, wanted.policy)
            terms = policies.terms_of(head) if head else PolicyTerms(truth=Truth.HUMAN)
            terms = given_terms(terms.truth, truth, terms.settle_days, terms.no_news_is_good) or terms
            from_ledger(connection, wanted, terms, None)
            return terms

        self.save_threshold(policy, **self._context.database.read(rehearse).to_dict())
        return self.learn(policy, max_risk, source=source, group=group, random_sample=random_sample)

    def _wanted(
        self,
        policy: str,
        max_risk: float,
        source: str | None,
        group: str | None,
        since: InstantLike | None,
        random_sample: bool,
    ) -> Wanted:
        return Wanted(
            policy=check_id(policy, "policy"),
            max_risk=check_max_risk(max_risk),
            source=None if source is None else check_id(source, "source"),
            group=None if group is None else check_name(group, "group"),
            since=None if since is None else parse_instant(since, "since"),
            random_sample=check_boolean(random_sample, "random_sample"),
            now=self._context.now(),
        )

    def _note_breaks(self, connection: "Connection", name: str) -> tuple[PolicyHead, InForce]:
        head = policies.require_head(connection, name)
        check_certificate(connection, head, self._context.stamp())
        return head, load_in_force(connection, head)

    def _count_attempt(self, connection: "Connection", name: str, lesson: Lesson) -> int:
        digest, keys = lesson.digest(), [call.key for call in lesson.history.labelled]
        if (attempt := past.find_attempt(connection, digest)) is None:
            attempt = past.count_attempts(connection, keys) + 1
            if lesson.is_an_attempt(attempt):
                past.insert_attempt(connection, name, digest, attempt, keys, self._context.stamp())
        return attempt

    def _put_in_force(
        self, connection: "Connection", learned_on: PolicyHead, lesson: Lesson, learned: LearnedSettings
    ) -> LearnedSettings:
        name = learned_on.name
        policies.lock_policy(connection, name)
        head = policies.require_head(connection, name)
        in_force, settings = load_in_force(connection, head), learned.settings
        replaced = in_force.certificate_for(lesson.history.source)
        certificates = [each for each in in_force.certificates if each is not replaced]
        if learned.certified:
            certificate = issue(
                lesson.history,
                settings,
                learned.provenance,
                version=head.settings_version + 1,
                threshold=learned.threshold,
                fingerprint=learned_on.fingerprint,
                terms=policies.terms_of(learned_on),
            )
            certificates.append(certificate)
            learned = replace(learned, certificate=certificate)
        elif replaced and replaced.version not in head.alarmed:
            learned = _warn(learned, "certificate_withdrawn", "The earlier certificate no longer applies.")
        if lesson.by_threshold and (settings := in_force.settings).hold_reason:
            learned = _warn(
                learned, "still_on_hold", "Every action is still held until you release the policy."
            )
        policies.insert_settings(
            connection,
            name,
            settings,
            after=head,
            certificates=certificates,
            provenance=learned.provenance,
            stamp=self._context.stamp(),
        )
        return learned


def _warn(learned: LearnedSettings, code: str, message: str) -> LearnedSettings:
    return replace(learned, warnings=(*learned.warnings, Caveat(code=code, message=message)))
