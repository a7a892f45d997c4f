"""Entry point: `serve` for the judge, `shell` and `test` for a person."""

import sys


def main() -> int:
    mode, arguments = sys.argv[1], sys.argv[2:]
    if mode == "serve":
        from . import supervisor

        return supervisor.serve()
    from . import shell

    return shell.enter(arguments) if mode == "shell" else shell.run_tests(arguments)


if __name__ == "__main__":
    sys.exit(main())
