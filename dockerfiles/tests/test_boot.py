import json
import subprocess
import sys
from pathlib import Path

BOOT = (Path(__file__).parent.parent / "runner/boot.py").read_text()
FILES = {
    "drydock_x/__init__.py": "",
    "drydock_x/word.py": "WORD = 'sent'",
    "drydock_x/main.py": """
import json, os
from .word import WORD
def main(program, arguments):
    print(json.dumps([WORD, arguments, os.read(0, 99).decode(), program.came_compiled, program.bytecode()]))
""",
}


def boot(folder, files, bytecode=None, rest=b"", missing=0):
    payload = json.dumps({"files": files, "bytecode": bytecode}).encode()
    command = [sys.executable, "-c", BOOT, str(len(payload) + missing), "drydock_x.main", "an argument"]
    return subprocess.run(command, input=payload + rest, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_a_large_program_is_run_and_gets_the_input_that_follows_it(container):
    done = boot(container, {**FILES, "data": "x" * (1 << 20)}, rest=b"request")
    assert json.loads(done.stdout)[:4] == ["sent", ["an argument"], "request", False]


def test_bytecode_from_one_start_takes_the_place_of_the_source_in_the_next(container):
    bytecode = json.loads(boot(container, FILES).stdout)[4]
    word, _, _, came_compiled, _ = json.loads(boot(container, dict.fromkeys(FILES, "no Python"), bytecode).stdout)
    assert (word, came_compiled) == ("sent", True)


def test_no_file_of_the_working_directory_is_imported(container, write):
    for path in ("json.py", "drydock_x/__init__.py", "drydock_x/word.py"):
        write("work/" + path, "raise SystemExit('planted')")
    assert json.loads(boot(container / "work", FILES).stdout)[0] == "sent"


def test_a_program_that_is_cut_short_is_not_run(container):
    done = boot(container, FILES, missing=1)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"the host went away" in done.stderr
