#!/bin/bash
# Debian's PACKAGES, for an image that other steps are run in.
# shellcheck disable=SC2086 # A list of words.
apt_install $PACKAGES
