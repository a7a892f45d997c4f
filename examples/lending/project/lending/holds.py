"""Books that wait for a reader."""

from datetime import date, timedelta

from lending.hours import OpeningHours

HOLD_DAYS = 7


def pickup_deadline(start: date, hours: OpeningHours) -> date:
    """Return the last day on which a held book can be fetched."""
    return hours.next_open_day(start + timedelta(days=HOLD_DAYS))


def queue_position(queue: list[str], reader: str) -> int:
    """Return a reader's place in the line for a book, counted from 1."""
    return queue.index(reader) + 1
