"""Takes the place of the runner's main.py: reads the probe's files from standard input, and serves."""

import json
import os
import sys

data = bytearray()
while len(data) < int(sys.argv[1]):
    data += os.read(0, int(sys.argv[1]) - len(data)) or sys.exit(1)
files = json.loads(data)
home = "/tmp/.drydock-probe"
for name, text in files.items():
    os.makedirs(os.path.dirname(home + "/" + name), exist_ok=True)
    with open(home + "/" + name, "wb") as stream:
        stream.write(text.encode())
sys.path[:] = ["/opt/drydock", home] + [path for path in sys.path if path]
sys.exit(__import__("drydock_probe.serve").serve.serve(files))
