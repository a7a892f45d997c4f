"""Books that are out."""

from datetime import date, timedelta

from lending.hours import OpeningHours

LOAN_DAYS = 21
CENTS_A_DAY = 20


class Desk:
    def __init__(self, holidays: frozenset[date]) -> None:
        self.hours = OpeningHours(holidays)

    def due_date(self, start: date) -> date:
        """Return the last day on which a loan can be brought back."""
        if not self.hours.is_open(start):
            raise ValueError("nothing is lent on a closed day")
        return start + timedelta(days=LOAN_DAYS)

    def fine(self, start: date, returned: date) -> int:
        """Return what a late reader owes, in cents."""
        return max((returned - self.due_date(start)).days, 0) * CENTS_A_DAY
