from datetime import date

from lending.holds import pickup_deadline
from lending.loans import Desk

DESK = Desk(frozenset({date(2023, 12, 25), date(2023, 12, 26)}))


def test_a_loan_lasts_three_weeks() -> None:
    assert DESK.due_date(date(2023, 11, 6)) == date(2023, 11, 27)


def test_a_loan_is_never_due_on_a_closed_day() -> None:
    assert DESK.due_date(date(2023, 12, 4)) == date(2023, 12, 27)


def test_late_days_are_charged() -> None:
    assert DESK.fine(date(2023, 11, 6), date(2023, 11, 30)) == 60


def test_a_hold_outlasts_the_holidays() -> None:
    assert pickup_deadline(date(2023, 12, 18), DESK.hours) == date(2023, 12, 27)
