import unittest

from ledger.account import Account, OverdrawnError


class AccountTest(unittest.TestCase):
    def setUp(self) -> None:
        self.account = Account()
        self.account.deposit(1000)

    def test_deposits_add_up(self) -> None:
        self.account.deposit(250)
        self.assertEqual(self.account.balance, 1250)

    def test_a_withdrawal_lowers_the_balance(self) -> None:
        self.account.withdraw(300)
        self.assertEqual(self.account.balance, 700)

    def test_the_whole_balance_can_be_withdrawn(self) -> None:
        self.account.withdraw(1000)
        self.assertEqual(self.account.balance, 0)

    def test_an_overdraft_is_refused(self) -> None:
        with self.assertRaises(OverdrawnError):
            self.account.withdraw(1001)
        self.assertEqual(self.account.balance, 1000)

    def test_amounts_must_be_positive(self) -> None:
        with self.assertRaises(ValueError):
            self.account.deposit(0)

    def test_a_long_statement_shows_everything(self) -> None:
        self.account.withdraw(300)
        self.assertEqual(self.account.statement(10), [1000, -300])

    def test_statement_shows_the_latest_entries(self) -> None:
        self.account.withdraw(300)
        self.account.deposit(50)
        self.assertEqual(self.account.statement(2), [-300, 50])
