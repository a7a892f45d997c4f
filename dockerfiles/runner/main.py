"""The runner's entry point: `serve` for the judge, the other modes for builds and people."""

import sys


def main() -> int:
    mode, arguments = sys.argv[1], sys.argv[2:]
    if mode == "serve":
        from drydock_runner import supervisor

        return supervisor.serve()
    from drydock_runner import shell

    modes = {"shell": shell.enter, "test": shell.run_tests, "collect": shell.collect}
    return modes[mode](arguments)


if __name__ == "__main__":
    sys.exit(main())
