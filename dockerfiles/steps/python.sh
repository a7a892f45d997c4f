#!/bin/bash
# Python VERSION in /opt/python, an empty environment for it in /opt/venv, and uv.
conda_install /opt/python "python=$VERSION"
rm -rf /opt/python/lib/python*/{site-packages/*,test,idlelib,turtledemo} /opt/python/bin/{pip*,wheel,idle*}
find /opt/python -name __pycache__ -prune -exec rm -rf {} + -o -name '*.a' -exec rm {} +
/opt/python/bin/python -m venv --without-pip /opt/venv
precompile /opt/python/lib

conda_install /tmp/uv 'uv>=0.9.8'
mkdir -p /opt/uv/bin /opt/uv/lib
cp /tmp/uv/bin/uv /opt/uv/bin
ldd /tmp/uv/bin/uv | awk '$3 ~ "^/tmp/uv/" { print $3 }' | xargs -r cp -L -t /opt/uv/lib
LC_ALL=C sort -u -o /build/out/packages /build/out/packages
