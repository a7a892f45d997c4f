"""The part of Drydock that runs inside a container. It is in no image: ../boot.py receives it.

It needs only the standard library of Python 3.6 or later, because it runs on the interpreter of
the bug under test, and it must work with the images of every edition. docs/architecture.md
describes its protocol.
"""
