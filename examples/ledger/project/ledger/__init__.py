"""Accounts that remember their entries."""
