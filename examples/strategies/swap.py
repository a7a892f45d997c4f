"""A strategy for `drydock repair --strategy "exec:python3 swap.py"`.

It swaps operators in the suspect code. If none of that helps and the run has a model,
it asks for a rewrite, and then shows the model how each rewrite failed.
"""

import json
import re
import sys
from typing import Any, Dict

Message = Dict[str, Any]

SWAPS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "+": "-", "-": "+"}


def call(**request: Any) -> Message:
    """Send one request and return the answer, or exit if the bug's work is over."""
    print(json.dumps({"version": 1, **request}), flush=True)
    answer: Message = json.loads(sys.stdin.readline())
    if answer.get("code") == "stop":
        sys.exit(0)
    if answer["type"] == "error":
        sys.exit(answer["message"])
    return answer


def swap_operators(suspect: Message) -> None:
    text = suspect["text"]
    place = {"file": suspect["path"], "start": suspect["start"], "end": suspect["end"]}
    for found in re.finditer(r"(?<= )([<>]=?|[=!]=|[-+])(?= )", text):
        old = found.group()
        code = text[: found.start()] + SWAPS[old] + text[found.end() :]
        call(type="judge", stage="swap", code=code, locations=[place], note=f"{old} to {SWAPS[old]}")


def ask_model(bug: Message) -> None:
    code = "\n".join(suspect["text"] for suspect in bug["suspects"])
    task = f"Fix the bug in this {bug['language']} code. Reply with all of it, in a fenced block.\n```\n{code}```"
    failure = "\n".join(f["message"] for f in bug["failures"])
    for _ in range(3):
        reply = call(type="ask", stage="model", prompt=f"{task}\nThe tests said:\n{failure}")
        failure = call(type="judge", stage="model", exchange=reply["exchange"])["detail"]


def main() -> None:
    bug = json.loads(sys.stdin.readline())
    for suspect in bug["suspects"]:
        swap_operators(suspect)
    if bug["model"] and bug["suspects"]:
        ask_model(bug)
    print(json.dumps({"type": "done"}))


if __name__ == "__main__":
    main()
