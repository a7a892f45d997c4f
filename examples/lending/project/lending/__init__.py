"""Loans and holds of a library branch."""
