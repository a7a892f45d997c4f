"""The part of Drydock that runs inside a container.

It needs only the standard library of Python 3.6 or later, because it runs on the
interpreter of the bug under test. docs/architecture.md describes its protocol.
"""
