#!/bin/bash
# A loader's script, which reads /in and leaves its result in /out.
mkdir -p /build/in /out
mv /build/in /in
cd /in || exit
bash -e /build/job
