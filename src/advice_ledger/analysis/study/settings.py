"""Which columns of a table hold what, and how its arms came about."""

from dataclasses import dataclass

from advice_ledger.analysis.effect.settings import EffectSettings, Measure
from advice_ledger.errors import InvalidValueError
from advice_ledger.options import option

# One table has no dates, and its outcomes are already measured.
NEED_A_LEDGER = ("measure", "follow_up_days", "decide_days")


@dataclass(frozen=True, kw_only=True, slots=True)
class StudySettings(EffectSettings):
    measure: Measure = Measure.VALUE
    arm: str = option(None, "Arm", "The column that says which arm each row is in.", metavar="COLUMN")
    control: str | None = option(
        None, "Control", "The arm to compare the others with; by default 0, no or control.", metavar="ARM"
    )
    outcome: tuple[str, ...] = option(
        (),
        "Outcome",
        "Numbers, or two words such as yes and no. COLUMN=WORD counts one word.",
        metavar="COLUMN",
    )
    randomised: bool = option(False, "Randomised", "The arms were drawn at random.")
    before: tuple[str, ...] = option((), "Before", "Each outcome's earlier value.", metavar="COLUMN")
    adjust_for: tuple[str, ...] = option((), "Allow for", "What else was known beforehand.", metavar="COLUMN")
    subject: str | None = option(
        None, "Subject", "Who a row is about, if some have several.", metavar="COLUMN"
    )
    by: str | None = option(None, "Group by", "Answer for each value of this column.", metavar="COLUMN")

    def check_outcomes(self) -> None:
        """Refuse what was said of one outcome, where there are several that it might be about."""
        count = len(self.outcome)
        for name in ("cost_per_unit", "unit"):
            if count > 1 and getattr(self, name) is not None:
                message = f"{name} is about one outcome, and there are {count}; study that outcome alone"
                raise InvalidValueError(message, field=name)
        # A trial only adjusts for the earlier value. A cohort also subtracts it, so it must be in the same units.
        if len(self.before) not in (0, count, int(self.randomised)):
            message = "before needs one column for each outcome, in the same order; put others in adjust_for"
            raise InvalidValueError(message, field="before")
