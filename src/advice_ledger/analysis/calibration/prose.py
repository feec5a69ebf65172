"""A calibration in plain words."""

from advice_ledger.analysis.calibration.measure import Calibration, CalibrationGroup
from advice_ledger.analysis.calibration.pairs import Label, PairCalibration, Skip
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.calibration.threshold import Lack, Shortfall
from advice_ledger.text import listed, plural

_CORRECT_MEANS = {
    Label.AGREEMENT: "the human made the same judgment",
    Label.OUTCOME: "its judgment matched the later outcome",
}
_SKIPPED_AS = {
    Skip.COULD_NOT_CONFIRM: "that could not be confirmed",
    Skip.AUTO_ACCEPTED: "accepted automatically",
    Skip.OUTSIDE_WINDOW: "undated or outside the window",
    Skip.NO_ENGINE_JUDGMENT: "with no engine judgment",
    Skip.NO_CONFIDENCE: "with no confidence",
    Skip.NO_HUMAN_JUDGMENT: "with no human judgment",
    Skip.NO_OUTCOME: "with no outcome",
}


def describe_calibration(result: Calibration) -> str:
    """Return one paragraph: the rows used, how well confidence matched accuracy, and the threshold."""
    warnings = result.warnings if isinstance(result, PairCalibration) else ()
    sentences = [
        describe_rows(result),
        *(warning.message for warning in warnings),
        describe_fit(result.overall),
        describe_thresholds(result),
    ]
    return " ".join(sentences)


def describe_rows(result: Calibration) -> str:
    total = result.sample_count + result.skipped_count
    if not isinstance(result, PairCalibration):
        return f"Used {result.sample_count:,} of {plural(total, 'sample')}."
    reasons = [f"{count:,} {_SKIPPED_AS[reason]}" for reason, count in result.skipped.items()]
    skipped = f", skipping {listed(reasons)}" if reasons else ""
    return (
        f"Used {result.sample_count:,} of {plural(total, 'pair')}{skipped}. "
        f"The engine counts as correct when {_CORRECT_MEANS[result.label]}."
    )


def describe_fit(group: CalibrationGroup) -> str:
    if not group.sample_count:
        return "There is nothing to measure."
    return (
        f"Mean confidence was {group.mean_predicted_confidence:.1%} and accuracy "
        f"{group.empirical_accuracy:.1%}. The expected calibration error is "
        f"{group.expected_calibration_error:.4f} and the Brier score {group.brier_score:.4f}; "
        "0 is best for both."
    )


def describe_thresholds(result: Calibration) -> str:
    """One source's confidence says nothing of another's, so a threshold over several would mislead."""
    if len(result.by_source) < 2:
        return describe_threshold(result.overall, result.settings)
    earned = sum(each.suggested_threshold is not None for each in result.by_source)
    return (
        f"A threshold belongs to one source: {earned:,} of these {len(result.by_source):,} "
        f"{'has' if earned == 1 else 'have'} an uncertified one. Choose a source to see why."
    )


def describe_threshold(group: CalibrationGroup, settings: CalibrationSettings) -> str:
    target = f"{settings.target_accuracy * 100:g}%"
    if group.shortfall is None:
        return (
            f"From a confidence of {group.suggested_threshold} up, every bin has shown an accuracy of at least "
            f"{target}. That threshold is uncertified, so do not let the engine act on it: only the gate certifies "
            "one and keeps watch."
        )
    top = group.bins[-1]
    right = f"is right on {top.correct_count:,} of {top.sample_count:,}"
    minimum = f"{settings.min_bin_samples:,}"
    lack = {
        Lack.EMPTY: "is empty",
        Lack.THIN: f"has {plural(top.sample_count, 'sample')}, and the minimum is {minimum}",
        Lack.UNPROVEN: f"{right}, too few to show an accuracy of {target}",
        Lack.INACCURATE: f"{right}, below the target of {target}",
    }[group.shortfall.code]
    return (
        f"No threshold is suggested: the top bin, from {top.lower_bound}, {lack}. {_remedy(group.shortfall)}"
    )


def _remedy(shortfall: Shortfall) -> str:
    fewest, likely = shortfall.more_if_all_correct, shortfall.more_at_this_accuracy
    if fewest is None:
        return "No number of samples can meet these settings."
    needs = f"needs {plural(fewest, 'more sample')}, all correct"
    if likely is None and shortfall.code is not Lack.EMPTY:
        return f"More samples at this accuracy will not help; it {needs}."
    return (
        f"It {needs}." if likely in (None, fewest) else f"It {needs}, or about {likely:,} at this accuracy."
    )
