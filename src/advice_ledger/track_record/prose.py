"""A track record in words."""

from collections.abc import Iterator

from advice_ledger.text import plural
from advice_ledger.track_record.decisions import PooledScore, TrackRecord
from advice_ledger.track_record.scoring import Posture


def describe_scoring(record: TrackRecord) -> str:
    """Say what the score means under the record's settings."""
    settings = record.settings
    sentences = ["The score is the share of adopted advice that held."]
    if settings.half_life_days:
        sentences.append(
            f"A verdict's weight halves for every {settings.half_life_days:g} days between its decision and "
            f"{record.now.date()}."
        )
    if settings.saturation_runs:
        sentences.append(
            f"With less weight than {settings.saturation_runs:g} new verdicts, the score is drawn towards "
            f"{0 if settings.posture is Posture.SKIP else 1} (posture {settings.posture})."
        )
    return " ".join(sentences)


def remarks_on(record: TrackRecord) -> str:
    """Say whatever needs attention, which may be nothing."""
    return " ".join(_remarks(record))


def _remarks(record: TrackRecord) -> Iterator[str]:
    settings, drift = record.settings, record.drift
    if record.refusal is not None:
        yield record.refusal.message
    elif record.on_probation:
        yield f"On probation for {plural(settings.probation_runs - record.runs, 'more verdict')}."
    if record.pooled is not None:
        yield _describe_pool(record.pooled, record.pooled.runs - record.runs)
    if drift.drifted:
        yield (
            f"Getting worse: {drift.recent_score:.0%} of the last {settings.recent_n:,} held, against "
            f"{drift.lifetime_score:.0%} of all."
        )
    if record.retire:
        yield f"Consider retiring it: its health, {record.health:.3f}, is below {settings.retire_threshold:g}."
    yield from (warning.message for warning in record.warnings)


def _describe_pool(pooled: PooledScore, borrowed: int) -> str:
    if not borrowed:
        return "There is no verdict for it to borrow."
    score = "still has no score" if pooled.confidence is None else f"scores {pooled.confidence:.3f}"
    return f"Pooled with {plural(borrowed, 'borrowed verdict')}, it {score}."
