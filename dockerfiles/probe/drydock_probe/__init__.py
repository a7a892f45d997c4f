"""Observes the buggy program: which lines each test runs, and the values at suspect code.

The judge sends it to a container together with the runner, which it wraps.
Like the runner, it needs only the standard library of Python 3.6.

A plan says what to observe:

    "files"  {"path", "spans": [[first, last], ...]} for coverage. Their lines are numbered, in order, as slots.
    "sites"  {"file", "start", "end", "name"} for evidence.
    "tests"  the names, without parameters, of the admitted tests. Evidence is about the first.

The observers, here and in ../java, append JSON arrays of strings to a log, one a line:

    test NAME SLOTS         a test has ended, and ran these slots (bits, in hex)
    rest "" SLOTS           what ran after the last test that ended
    load "" SLOTS           what ran while a module or class was being loaded
    call ID SITE VARS...    a site is entered; VARS are names and values in turn
    line ID LINE VARS...    a line has run, and changed these; line 0 is lines that are not listed
    returned|raised ID VALUE
    more "" SITE            further calls of the site are not recorded
"""
