"""When a branch is open."""

from datetime import date, timedelta

SUNDAY = 6


class OpeningHours:
    def __init__(self, holidays: frozenset[date]) -> None:
        self.holidays = holidays

    def is_open(self, day: date) -> bool:
        """Say whether readers can come in on a day."""
        return day.weekday() != SUNDAY and day not in self.holidays

    def next_open_day(self, day: date) -> date:
        """Return the day itself, or the first after it on which the branch is not closed."""
        while not self.is_open(day):
            day += timedelta(days=1)
        return day
