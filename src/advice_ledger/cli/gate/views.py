"""Policies, rulings and trials, for a terminal."""

import json
from collections.abc import Iterable, Sequence

from advice_ledger.cli.output import Styled, print_table, say, show_summary, warn
from advice_ledger.gate import GateSettings, LearnedSettings, Trial
from advice_ledger.gate.certificate import percent
from advice_ledger.gate.scope import describe_scope
from advice_ledger.gate.standing import WatchedCertificate
from advice_ledger.instants import format_instant
from advice_ledger.ledger.gate import PolicyStatus, StoredRuling
from advice_ledger.text import plural, show


def show_policy(status: PolicyStatus) -> None:
    mark = f" ({status.fingerprint[:12]})" if status.kind == "checks" else ""
    say(f"Policy {show(status.name)}, version {status.policy_version}{mark}: {status.standing}", bold=True)
    for warning in status.warnings:
        say(f"{warning.code.replace('_', ' ').upper()}. {warning.message}", bold=True)
    if status.kind == "checks":
        for line in (status.text or "A hand-built chart.").splitlines():
            say(line.expandtabs())
        say()
        say(f"Settings, version {status.settings_version}: {_bars(status.settings)}.")
    say(f"{status.terms.describe()} {_percent(status.audit_rate)} of proposals are audited.")
    if status.hold_reason:
        say(f"Every action is being held: {status.hold_reason}.", bold=True)
    elif not status.certificates:
        say("These settings promise no error rate.")
    for each in status.certificates:
        _show_certificate(each)
    for step in status.progress:
        say()
        say(step.describe())
    for broken in status.breaks:
        say(broken.describe())
    warn_of(status.faults)


def _show_certificate(watched: WatchedCertificate) -> None:
    certificate, state = (
        watched.certificate,
        "stands" if watched.standing == "stands" else f"is {watched.standing}",
    )
    whose = "" if watched.source is None else f" of {show(watched.source)}"
    say()
    say(
        f"The certificate{whose}, that at most {_percent(certificate.max_risk)} of acts are wrong, {state}.",
        bold=True,
    )
    if watched.limits[1:]:
        say(f"With {_percent(certificate.confidence)} confidence, these limits hold together:")
        for limit in watched.limits:
            say(f"- {limit.describe()}")
    say(f"{describe_scope(certificate) if watched.limits[1:] else certificate.describe()} {watched.summary}")
    if watched.in_doubt:
        say(f"Recent audits look bad, so {_percent(watched.audit_rate)} of such calls are audited for now.")
    if watched.act_rate and not watched.act_rate.moved:
        say(watched.act_rate.describe())


def warn_of(faults: Iterable[str]) -> None:
    for fault in faults:
        warn(f"every action will be held, because {fault}.")


def show_policies(statuses: Sequence[PolicyStatus]) -> None:
    rows = [(each.name, each.policy_version, _percent(each.audit_rate), _standing(each)) for each in statuses]
    print_table(["Policy", "Version", "Audited", "Standing"], rows, right=["Version", "Audited"])
    for warning in (warning for each in statuses for warning in each.warnings):
        warn(warning.message)


def show_ruling(ruling: StoredRuling, under: WatchedCertificate | None = None) -> None:
    say(f"{ruling.outcome.upper()} {ruling.proposed_action or '(nothing proposed)'}", bold=True)
    say(ruling.explanation)
    say()
    for key, value in ruling.metadata.items():
        say(f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}")
    step = f"step {ruling.step} of " if ruling.evidence else ""
    place = f"{ruling.id}: {step}{show(ruling.entity_id)} under {show(ruling.policy)}"
    if ruling.evidence is None:
        say(f"{place}, from {show(ruling.source)} at a confidence of {ruling.confidence}.")
    else:
        rows = [
            (
                check.question,
                Styled("yes", "green") if check.passed else Styled("no", "red"),
                check.summary,
                check.trust,
            )
            for check in ruling.checks
        ]
        print_table(["Check", "Passed", "Finding", "Trust"], rows)
        say()
        say(
            f"{place}, from {show(ruling.state_before)} to {show(ruling.state_after)} on {show(ruling.event)}."
        )
    say(
        f"It was made at {format_instant(ruling.recorded_at)}"
        + ("." if ruling.certificate else ", with no certificate.")
    )
    if under is not None:
        earned = under.certificate
        state = "stands" if under.standing == "stands" else f"is now {under.standing}"
        say(
            f"Certificate {earned.version}, earned on {earned.earned_at:%Y-%m-%d}, was in force, and {state}. "
            f"{earned.describe()}"
        )
    if ruling.pair_id:
        say(describe_review(ruling))


def describe_review(ruling: StoredRuling) -> str:
    audit = (
        "It was drawn for audit."
        if ruling.audited
        else "It was not drawn for audit, so learning leaves it out."
    )
    call = (
        f"A person chose {show(ruling.human_judgment)}."
        if ruling.human_judgment
        else "No person has judged it."
    )
    if not ruling.later_outcome:
        return f"{audit} {call} Its outcome is not known yet."
    verdict = "right" if ruling.later_outcome == ruling.proposed_action else "wrong"
    outcome, proposed = show(ruling.later_outcome), show(ruling.proposed_action)
    return f"{audit} {call} The outcome was {outcome}, so proposing {proposed} was {verdict}."


def show_rulings(rulings: Sequence[StoredRuling]) -> None:
    rows = [
        (
            each.id,
            each.policy,
            each.entity_id,
            Styled(each.outcome.value, "green" if each.outcome == "act" else "yellow"),
            each.proposed_action,
            _why_held(each),
            "yes" if each.audited else "",
            each.human_judgment,
            each.later_outcome,
        )
        for each in rulings
    ]
    print_table(["Id", "Policy", "Entity", "Ruling", "Action", "Held by", "Audit", "Person", "Outcome"], rows)


def show_learned(learned: LearnedSettings) -> None:
    show_summary(learned.summary, [each for each in learned.warnings if each.message not in learned.summary])
    provenance = learned.provenance
    say()
    if learned.certificate:
        say(describe_scope(learned.certificate))
    if provenance.tested:
        if learned.certified:
            say(f"Settings: {_bars(learned.settings)}.")
        say(
            f"From {plural(provenance.ordering_cases + provenance.testing_cases, 'case')} "
            f"(hash {provenance.history_hash[:12]}), split with seed {provenance.seed}; "
            f"{plural(len(provenance.tested), 'candidate')} tested."
        )


def show_trial(trial: Trial) -> None:
    say(
        f"The gate acts on {trial.acts:,} of {plural(trial.proposals, 'proposal')} ({_percent(trial.act_rate)}).",
        bold=True,
    )
    say(
        f"Wrong: {trial.wrong_acts:,} of {plural(trial.judged_acts, 'act')} on labelled cases "
        f"({_percent(trial.error_among_acts)}), against {_percent(trial.error_if_always_acting)} when always acting."
    )
    say()
    others = {cause: count for cause, count in trial.holds_by_cause.items() if cause != "checks_failed"}
    rows = [(name, f"{count:,}") for name, count in {**trial.holds_by_check, **others}.items()]
    print_table(["Held by", "Holds"], rows, right=["Holds"])
    say()
    say(f"A hold counts under each check that it failed. The density cut-off was {trial.density_cutoff:.4g}.")


def _why_held(ruling: StoredRuling) -> str:
    if ruling.outcome == "act":
        return ""
    return ", ".join(ruling.failed) if ruling.cause == "checks_failed" else ruling.cause.value


def _bars(settings: GateSettings) -> str:
    bars = (
        f"{name} {getattr(settings, name):g}"
        for name in ("min_strength", "knife_edge_scale", "alpha", "min_support")
    )
    scores = plural(sum(map(len, settings.calibration_scores.values())), "calibration score")
    return ", ".join([*bars, scores + (" (calibration is required)" if settings.require_calibration else "")])


def _standing(status: PolicyStatus) -> str:
    if status.faults or (status.hold_reason and status.kind == "checks"):
        return "holding everything" + f" ({status.standing})" * bool(status.warnings)
    risks = {
        each.certificate.max_risk for each in status.certificates if each.applies and not each.watch.broken
    }
    return f"certified for {_percent(max(risks))}" if status.standing == "certified" else status.standing


def _percent(share: float | None) -> str:
    return "no rate" if share is None else percent(share)
