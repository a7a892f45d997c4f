#!/bin/bash
# Debian's PACKAGES.
# Manuals are left out, but some packages link to theirs as they are set up.
mkdir -p /usr/share/man/man1
# shellcheck disable=SC2086 # A list of words.
apt_install $PACKAGES
