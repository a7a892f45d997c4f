#!/bin/bash
# Debian's PACKAGES, for an image that other steps are run in.
# Manuals are left out, but some packages link to theirs as they are set up.
mkdir -p /usr/share/man/man1
# shellcheck disable=SC2086 # A list of words.
apt_install $PACKAGES
