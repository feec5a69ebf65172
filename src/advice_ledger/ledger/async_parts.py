"""The awaitable methods. Written by `python -m tests.support.async_parts`, so do not edit it."""

from advice_ledger.ledger.awaiting import Awaiting, awaitable, iterable
from advice_ledger.ledger.gate import LedgerGate
from advice_ledger.ledger.ledger import Ledger
from advice_ledger.ledger.reviews import LedgerReviews
from advice_ledger.ledger.settings import LedgerSettings
from advice_ledger.ledger.track_records import LedgerJournal
from advice_ledger.ledger.trials import LedgerTrials


class AsyncJournal(Awaiting):
    """The methods of `LedgerJournal`, awaitable."""

    append = awaitable(LedgerJournal.append)
    load = awaitable(LedgerJournal.load)


class AsyncLedgerGate(Awaiting):
    """The methods of `LedgerGate`, awaitable."""

    certificates = awaitable(LedgerGate.certificates)
    certify = awaitable(LedgerGate.certify)
    decide = awaitable(LedgerGate.decide)
    learn = awaitable(LedgerGate.learn)
    policies = awaitable(LedgerGate.policies)
    policy = awaitable(LedgerGate.policy)
    propose = awaitable(LedgerGate.propose)
    reset = awaitable(LedgerGate.reset)
    reset_outdated = awaitable(LedgerGate.reset_outdated)
    review = awaitable(LedgerGate.review)
    ruling = awaitable(LedgerGate.ruling)
    rulings = awaitable(LedgerGate.rulings)
    rulings_behind = awaitable(LedgerGate.rulings_behind)
    save_policy = awaitable(LedgerGate.save_policy)
    save_threshold = awaitable(LedgerGate.save_threshold)
    set_settings = awaitable(LedgerGate.set_settings)
    settings = awaitable(LedgerGate.settings)


class AsyncLedgerReviews(Awaiting):
    """The methods of `LedgerReviews`, awaitable."""

    agreement = awaitable(LedgerReviews.agreement)
    can_sample = awaitable(LedgerReviews.can_sample)
    change_token = awaitable(LedgerReviews.change_token)
    configure = awaitable(LedgerReviews.configure)
    counts = awaitable(LedgerReviews.counts)
    item = awaitable(LedgerReviews.item)
    lease = awaitable(LedgerReviews.lease)
    next_item = awaitable(LedgerReviews.next_item)
    progress = awaitable(LedgerReviews.progress)
    queue = awaitable(LedgerReviews.queue)
    recent = awaitable(LedgerReviews.recent)
    release = awaitable(LedgerReviews.release)
    rules = awaitable(LedgerReviews.rules)
    sample = awaitable(LedgerReviews.sample)
    sample_of = awaitable(LedgerReviews.sample_of)
    samples = awaitable(LedgerReviews.samples)
    submit = awaitable(LedgerReviews.submit)
    undo = awaitable(LedgerReviews.undo)

    @property
    def reviewer(self) -> str | None:
        value: str | None = self._synchronous.reviewer
        return value


class AsyncLedgerSettings(Awaiting):
    """The methods of `LedgerSettings`, awaitable."""

    history = awaitable(LedgerSettings.history)
    set = awaitable(LedgerSettings.set)
    show = awaitable(LedgerSettings.show)


class AsyncLedgerTrials(Awaiting):
    """The methods of `LedgerTrials`, awaitable."""

    assign = awaitable(LedgerTrials.assign)
    import_assignments = awaitable(LedgerTrials.import_assignments)
    list = awaitable(LedgerTrials.list)
    result = awaitable(LedgerTrials.result)
    start = awaitable(LedgerTrials.start)
    stop = awaitable(LedgerTrials.stop)


class AsyncLedgerMethods(Awaiting):
    """The methods of `Ledger`, awaitable."""

    accuracy = awaitable(Ledger.accuracy)
    add_webhook = awaitable(Ledger.add_webhook)
    answer_history = awaitable(Ledger.answer_history)
    answers = awaitable(Ledger.answers)
    calibration = awaitable(Ledger.calibration)
    compare = awaitable(Ledger.compare)
    correct = awaitable(Ledger.correct)
    count_graded = awaitable(Ledger.count_graded)
    create_token = awaitable(Ledger.create_token)
    decision_detail = awaitable(Ledger.decision_detail)
    deliver_webhooks = awaitable(Ledger.deliver_webhooks)
    distribute = awaitable(Ledger.distribute)
    divergence = awaitable(Ledger.divergence)
    effect = awaitable(Ledger.effect)
    erase = awaitable(Ledger.erase)
    erasures = awaitable(Ledger.erasures)
    export = awaitable(Ledger.export)
    fill_in = awaitable(Ledger.fill_in)
    forget_sync_failure = awaitable(Ledger.forget_sync_failure)
    grade = awaitable(Ledger.grade)
    grade_counts = awaitable(Ledger.grade_counts)
    grades = awaitable(Ledger.grades)
    history = awaitable(Ledger.history)
    import_files = awaitable(Ledger.import_files)
    import_frame = awaitable(Ledger.import_frame)
    iter_grades = iterable(Ledger.iter_grades)
    rank = awaitable(Ledger.rank)
    recent_changes = awaitable(Ledger.recent_changes)
    refresh = awaitable(Ledger.refresh)
    regrade = awaitable(Ledger.regrade)
    remove_webhook = awaitable(Ledger.remove_webhook)
    report = awaitable(Ledger.report)
    restore = awaitable(Ledger.restore)
    retract = awaitable(Ledger.retract)
    revisions = awaitable(Ledger.revisions)
    revoke_token = awaitable(Ledger.revoke_token)
    schema_status = awaitable(Ledger.schema_status)
    sources = awaitable(Ledger.sources)
    status = awaitable(Ledger.status)
    sync = awaitable(Ledger.sync)
    tokens = awaitable(Ledger.tokens)
    track_record = awaitable(Ledger.track_record)
    upgrade = awaitable(Ledger.upgrade)
    upgrade_sql = awaitable(Ledger.upgrade_sql)
    verify = awaitable(Ledger.verify)
    webhooks = awaitable(Ledger.webhooks)
    write_grades = awaitable(Ledger.write_grades)

    @property
    def gate(self) -> AsyncLedgerGate:
        return AsyncLedgerGate(self._synchronous.gate, self._run)

    @property
    def reviews(self) -> AsyncLedgerReviews:
        return AsyncLedgerReviews(self._synchronous.reviews, self._run)

    @property
    def settings(self) -> AsyncLedgerSettings:
        return AsyncLedgerSettings(self._synchronous.settings, self._run)

    @property
    def trials(self) -> AsyncLedgerTrials:
        return AsyncLedgerTrials(self._synchronous.trials, self._run)
