"""Runs a program for its standard-input cases. Python would compile it without the observer."""

from drydock_probe import observe

observe.run_program()
