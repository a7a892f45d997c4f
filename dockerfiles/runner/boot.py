"""The only code on a container's command line. It receives the rest, and imports it from memory.

Usage: python -c "$(cat boot.py)" SIZE MODULE [ARGUMENT...]

Standard input begins with SIZE bytes of JSON. Its "files" map paths to text, and its "bytecode",
if any, is what `Program.bytecode` gave in an earlier container of the image. No file is written,
so tested code has nothing to replace. Then MODULE's `main(program, arguments)` is called.
"""

import sys

# Under -c, Python would import from the working directory.
sys.path[:] = [path for path in sys.path if path]

import binascii  # noqa: E402
import importlib.machinery  # noqa: E402
import json  # noqa: E402
import marshal  # noqa: E402
import os  # noqa: E402
from types import ModuleType  # noqa: E402
from typing import Any, Dict, Optional  # noqa: E402

# Tracebacks name the files under this folder, which does not exist and cannot be made.
_ROOT = "/drydock/"


class Program:
    """The files that the host has sent, and the import hook that finds modules among them."""

    def __init__(self, files: Dict[str, str], bytecode: Optional[str]) -> None:
        self.files = files
        self.came_compiled = bool(bytecode)
        self._compiled: Dict[str, bytes] = marshal.loads(binascii.a2b_base64(bytecode)) if bytecode else {}

    def bytecode(self) -> str:
        """Compile every module, which spares this container's workers and later containers the time."""
        compiled = {path: self._compile(path) for path in self.files if path.endswith(".py")}
        return binascii.b2a_base64(marshal.dumps(compiled)).decode("ascii")

    def _compile(self, path: str) -> bytes:
        if path not in self._compiled:
            self._compiled[path] = marshal.dumps(compile(self.files[path], _ROOT + path, "exec", dont_inherit=True))
        return self._compiled[path]

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[Any]:
        if not name.startswith("drydock_"):
            return None
        stem = name.replace(".", "/")
        for file, is_package in ((stem + "/__init__.py", True), (stem + ".py", False)):
            if file in self.files:
                loader: Any = self
                return importlib.machinery.ModuleSpec(name, loader, loader_state=file, is_package=is_package)
        return None

    def create_module(self, spec: object) -> None:
        """Leave it to Python."""

    def exec_module(self, module: ModuleType) -> None:
        spec: Any = module.__spec__
        exec(marshal.loads(self._compile(spec.loader_state)), vars(module))


def _read(size: int) -> bytes:
    """Read no more than `size` bytes, since what follows them is the program's own input."""
    data = bytearray()
    while len(data) < size:
        chunk = os.read(0, size - len(data))
        if not chunk:
            raise SystemExit("the host went away before it had sent the runner")
        data += chunk
    return bytes(data)


def _read_from_terminal(size: int) -> bytes:
    """A terminal would echo and edit its input, so the host waits for a zero byte that says it no longer does."""
    import termios
    import tty

    modes = termios.tcgetattr(0)
    tty.setraw(0)
    os.write(1, b"\0")
    data = _read(size)
    termios.tcsetattr(0, termios.TCSANOW, modes)
    return data


def main() -> None:
    size, module, *arguments = sys.argv[1:]
    read = _read_from_terminal if os.isatty(0) else _read
    sent = json.loads(read(int(size)))
    program: Any = Program(sent["files"], sent["bytecode"])
    sys.meta_path.insert(0, program)
    importlib.import_module(module).main(program, arguments)


if __name__ == "__main__":
    # Libraries take a main module without a file for an interactive session, and multiprocessing runs the file.
    __file__ = os.devnull
    main()
