#!/bin/bash
# Drydock's runner, and the tests' bytecode as their framework writes it.
mkdir -p /opt/drydock/bin
cp -r /build/runner/. /opt/drydock
printf '#!/bin/sh\nexec /opt/venv/bin/python /opt/drydock/main.py test "$@"\n' >/opt/drydock/bin/drydock-test
chmod +x /opt/drydock/bin/drydock-test
precompile /opt/drydock

if [ -n "${COLLECT:-}" ]; then
	cp -a /opt/tree /work
	# Tests that cannot be loaded are for admission to report.
	env -u PYTHONDONTWRITEBYTECODE timeout 600 /opt/venv/bin/python /opt/drydock/main.py collect /opt/drydock/tests.json \
		</dev/null >/dev/null 2>&1 || true
	cd /work || exit
	find . -path '*/__pycache__/*' -iname '*pytest*.pyc' -exec cp --parents -t /opt/tree {} +
fi
