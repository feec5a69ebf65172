"""Earning a certificate: choose the history, count the attempt, learn, and put the result in force."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate import LearnedSettings, PastCase, PolicyTerms, Truth
from advice_ledger.gate.evidence import check_history
from advice_ledger.gate.history import Lesson, issue
from advice_ledger.gate.kinds import Policy
from advice_ledger.gate.limits import RiskLike, check_limits, some_names
from advice_ledger.gate.scope import TruthLike
from advice_ledger.gate.standing import tell_of_fresh_watch
from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.ledger.gate.history import Wanted, from_cases, from_ledger
from advice_ledger.ledger.gate.in_force import load_in_force
from advice_ledger.ledger.gate.policies import PolicyMethods
from advice_ledger.ledger.gate.watching import keep_watch
from advice_ledger.results import Caveat
from advice_ledger.store.gate import history as past
from advice_ledger.store.gate import policies, watch
from advice_ledger.store.gate.attempts import TriedCases, find_attempt
from advice_ledger.store.gate.policies import PolicyHead
from advice_ledger.text import show
from advice_ledger.values import check_boolean, check_id, check_integer, check_items, check_name

if TYPE_CHECKING:
    from sqlalchemy import Connection


class LearningMethods(PolicyMethods):
    def learn(
        self,
        policy: str,
        max_risk: RiskLike,
        *,
        history: Iterable[PastCase | Mapping[str, Any]] | None = None,
        since: InstantLike | None = None,
        seed: int = 0,
        save: bool = True,
        source: str | None = None,
        group: str | Iterable[str] | None = None,
        random_sample: bool = False,
        max_missed: Mapping[str, float] | None = None,
        by: str | None = None,
    ) -> LearnedSettings:
        """Learn settings or a threshold, and put them in force, even those that hold everything.

        Without a `history`, it uses the audited rulings that have a label, from `since` on, or else from the
        last break. Labels that look picked by hand are left out, unless you say that they are a `random_sample`.
        A threshold is for one `source`, and also uses its logged pairs, if they are all labelled, were drawn by
        `reviews.sample`, or are such a sample. Once the policy has rulings from that source, pairs in another
        `group` count only if you name it. After a break, pairs that came in bulk with no `judged_at` count only if
        you give `since`.

        A threshold's `max_risk` can map each action to its own risk. `max_missed` maps a word to the share of its
        true cases on which the gate may act with another. With `by`, which is `group` or such as
        `metadata.segment`, each segment earns its own thresholds.

        Each try on overlapping cases must meet a stricter test. `save=False` changes no settings, but is a try.
        """
        wanted = self._wanted(policy, max_risk, source, group, since, random_sample, max_missed, by)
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
        if not by_threshold and group is not None:
            raise InvalidValueError("group is for a threshold policy's logged pairs", field="group")
        if not (by_threshold or wanted.asked.is_single):
            raise InvalidValueError(
                f"{show(policy)} is a six-check policy, which takes one max_risk; a risk for each action, "
                "max_missed and by are for a threshold policy"
            )
        found = database.read(
            lambda each: (
                from_ledger(each, wanted, in_force.terms, chart)
                if cases is None
                else from_cases(each, wanted, in_force.terms, cases)
            ),
            consistent=True,
        )
        lesson = Lesson(found, by_threshold, wanted.asked, seed, in_force.settings, wanted.as_options())
        learned = lesson.learn(database.write(lambda each: self._count_attempt(each, wanted.policy, lesson)))
        return (
            database.write(lambda each: self._put_in_force(each, head, lesson, learned)) if save else learned
        )

    def certify(
        self,
        policy: str,
        max_risk: RiskLike,
        *,
        source: str | None = None,
        truth: TruthLike | None = None,
        group: str | Iterable[str] | None = None,
        random_sample: bool = False,
        max_missed: Mapping[str, float] | None = None,
        by: str | None = None,
        since: InstantLike | None = None,
        settle_days: float | None = None,
        no_news_is_good: bool | None = None,
    ) -> LearnedSettings:
        """Do `save_threshold` and `learn` in one step. Terms that you leave out stay. A refusal saves nothing."""
        if source is None:
            known = tuple(self._context.database.read(past.load_logged_sources))
            choice = f"choose {some_names(known, 'or')}" if known else "any name will do, such as model-v1"
            raise InvalidValueError(
                f"give the source (--source), which is the model that made the calls: {choice}",
                field="source",
            )
        wanted = self._wanted(policy, max_risk, source, group, since, random_sample, max_missed, by)
        given: dict[str, Any] = {
            "truth": truth,
            "settle_days": settle_days,
            "no_news_is_good": no_news_is_good,
        }

        def rehearse(connection: "Connection") -> PolicyTerms:
            head = policies.find_head(connection, wanted.policy)
            terms = policies.terms_of(head) if head else PolicyTerms(truth=Truth.HUMAN)
            terms = replace(terms, **{name: value for name, value in given.items() if value is not None})
            from_ledger(connection, wanted, terms, None)
            return terms

        self.save_threshold(policy, **self._context.database.read(rehearse).to_dict())
        options: dict[str, Any] = {"max_risk": max_risk} | wanted.as_options()
        return self.learn(policy, source=source, since=since, **options)

    def _wanted(
        self,
        policy: str,
        max_risk: RiskLike,
        source: str | None,
        group: str | Iterable[str] | None,
        since: InstantLike | None,
        random_sample: bool,
        max_missed: Mapping[str, float] | None,
        by: str | None,
    ) -> Wanted:
        groups = () if group is None else [group] if isinstance(group, str) else check_items(group, "group")
        return Wanted(
            policy=check_id(policy, "policy"),
            asked=check_limits(max_risk, max_missed, by),
            source=None if source is None else check_id(source, "source"),
            groups=tuple(check_name(each, "group") for each in groups),
            since=None if since is None else parse_instant(since, "since"),
            random_sample=check_boolean(random_sample, "random_sample"),
            now=self._context.now(),
        )

    def _note_breaks(self, connection: "Connection", name: str) -> tuple[PolicyHead, Policy]:
        head = policies.require_head(connection, name)
        keep_watch(connection, head, self._context.stamp())
        return head, load_in_force(connection, head)

    def _count_attempt(self, connection: "Connection", name: str, lesson: Lesson) -> int:
        if (attempt := find_attempt(connection, lesson.digest)) is not None:
            return attempt
        cases = TriedCases(connection, lesson.keys)
        if cases.were_tried_by_an_earlier_release and (
            attempt := find_attempt(connection, lesson.earlier_digest())
        ):
            return attempt
        attempt = cases.most_attempts + 1
        if lesson.is_an_attempt(attempt):
            cases.insert_attempt(name, lesson.digest, attempt, self._context.stamp())
        return attempt

    def _put_in_force(
        self, connection: "Connection", learned_on: PolicyHead, lesson: Lesson, learned: LearnedSettings
    ) -> LearnedSettings:
        name = learned_on.name
        policies.lock_policy(connection, name)
        head = policies.require_head(connection, name)
        in_force, settings = load_in_force(connection, head), learned.settings
        replaced = in_force.certificate_for(lesson.history.source)
        stamp = self._context.stamp()
        certificates = [each for each in in_force.certificates if each is not replaced]
        live = replaced if replaced and replaced.version not in head.alarmed else None
        if learned.certified:
            certificate = issue(
                lesson.history,
                settings,
                learned.provenance,
                version=head.settings_version + 1,
                threshold=learned.threshold,
                limits=learned.limits,
                earned_at=stamp.recorded_at,
                fingerprint=learned_on.fingerprint,
                terms=policies.terms_of(learned_on),
            )
            same_bars = replace(in_force.settings, hold_reason=settings.hold_reason) == settings
            if live and same_bars and replace(certificate, version=live.version) == live:
                certificate = live  # a repeat, as from a deploy script, must not wipe its watch
            elif live and (reading := watch.to_readings(head.findings).get(live.version)):
                learned = replace(learned, warnings=(*tell_of_fresh_watch(live, reading), *learned.warnings))
            certificates.append(certificate)
            learned = replace(learned, certificate=certificate)
        elif live:
            ended = "The earlier certificate no longer applies, so its calls are now held."
            first = Caveat(code="certificate_withdrawn", message=ended)
            learned = replace(
                learned, summary=f"{ended} {learned.summary}", warnings=(first, *learned.warnings)
            )
        if lesson.by_threshold and (settings := in_force.settings).hold_reason:
            held = Caveat(
                code="still_on_hold", message="Every action is still held until you release the policy."
            )
            learned = replace(learned, warnings=(*learned.warnings, held))
        policies.insert_settings(
            connection,
            name,
            settings,
            after=head,
            certificates=certificates,
            provenance=learned.provenance,
            stamp=stamp,
        )
        return learned
