#!/bin/bash
# Runs in a bootstrapped base, after lib.sh, and records what it was made of.
mkdir -p /build/out
apt_packages | apt_record
chmod 755 /usr/local/bin/micromamba
sum=$(sha256sum /usr/local/bin/micromamba)
echo "program micromamba $(/usr/local/bin/micromamba --version) sha256:${sum%% *}" >>/build/out/installed
