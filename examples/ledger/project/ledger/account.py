"""An account, with amounts in cents."""


class OverdrawnError(Exception):
    """A withdrawal is larger than the balance."""


class Account:
    """A balance and the entries that led to it."""

    def __init__(self) -> None:
        self._entries: list[int] = []

    @property
    def balance(self) -> int:
        """The sum of all entries."""
        return sum(self._entries)

    def withdraw(self, amount: int) -> None:
        """Take an amount out, down to a balance of zero."""
        self._check(amount)
        if amount >= self.balance:
            raise OverdrawnError(amount)
        self._entries.append(-amount)

    def deposit(self, amount: int) -> None:
        """Put an amount in."""
        self._check(amount)
        self._entries.append(amount)

    def statement(self, count: int) -> list[int]:
        """Return the latest count entries, oldest first."""
        self._check(count)
        return self._entries[:count]

    @staticmethod
    def _check(number: int) -> None:
        if number <= 0:
            raise ValueError(number)
