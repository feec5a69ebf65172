"""Grading one decision: place its readings in windows, count them, and apply the rule."""

from advice_ledger.analysis.grading.grade import Grade, grade_decision
from advice_ledger.analysis.grading.prose import describe_grade
from advice_ledger.analysis.grading.rule import Verdict
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings

__all__ = ["Grade", "GradePolicy", "GradeSettings", "Verdict", "describe_grade", "grade_decision"]
