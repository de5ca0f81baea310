"""Looks for what would make a score wrong or misleading.

Before scoring, `join_checked` and `misreadings` try other readings of the input on a sample.
After matching, `review` gathers the notices.
"""

from apmeter.analysis.checks.misreading import join_checked, misreadings
from apmeter.analysis.checks.notices import review

__all__ = ["join_checked", "misreadings", "review"]
