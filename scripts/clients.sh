#!/usr/bin/env bash
# Puts a Python with other people's agents and clients, which the tests run as they are, at .tools/clients/bin/python.
source "$(dirname "$0")/lib.sh"

mcp=2.4.1 mini=2.4.6 harbor=0.26.0
dir=$cache/clients-$mcp-$mini-$harbor

install() {
	if have micromamba; then
		conda_env "$dir" python=3.12 pip || return
	else
		quietly clients-venv python3 -m venv "$dir" || return
	fi
	# Most of what the last two require is for model services, which the tests do not use.
	quietly clients-pip "$dir/bin/python" -m pip install --no-compile "mcp==$mcp" jinja2 pyyaml platformdirs rich python-dotenv &&
		quietly clients-pip "$dir/bin/python" -m pip install --no-compile --no-deps "mini-swe-agent==$mini" "harbor==$harbor"
}

provide "$dir" install || die "could not install the tests' clients: they need micromamba, or Python 3.12 or later with venv"
ln -sfn "$dir" .tools/clients
