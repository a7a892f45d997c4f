"""Prices for a shopping cart, in cents."""
