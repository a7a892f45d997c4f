"""Runs mini-swe-agent, as it comes, on Drydock's workspace and model.

    pip install mini-swe-agent
    drydock repair BUGS --strategy "exec:python3 mini.py" --model MODEL --suspects 1
"""

import contextlib
import json
import sys
from typing import Any, Dict, List

# Standard output is for requests, and the package greets on it.
with contextlib.redirect_stdout(sys.stderr):
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.config import get_config_from_spec
    from minisweagent.exceptions import Submitted
    from minisweagent.models.utils.actions_text import format_observation_messages, parse_regex_actions

Message = Dict[str, Any]

CONFIG = get_config_from_spec("mini_textbased.yaml")
ACTION = r"```mswea_bash_command\s*\n(.*?)\n```"
FINISHED = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
MAX_TURNS = 100


class Spent(Exception):
    """The budget or the model's window is used up."""


def call(**request: Any) -> Message:
    print(json.dumps({"version": 1, **request}), flush=True)
    answer: Message = json.loads(sys.stdin.readline())
    if answer.get("code") == "stop" or answer.get("too_long"):
        raise Spent
    if answer["type"] == "error":
        sys.exit(answer["message"])
    return answer


class Part:
    """What the agent asks of both its model and its environment."""

    def get_template_vars(self) -> Message:
        return {"system": "Linux", "release": "", "version": "", "machine": ""}

    def serialize(self) -> Message:
        return {}


class Model(Part):
    def query(self, messages: List[Message]) -> Message:
        text = call(type="ask", messages=[{"role": m["role"], "content": m["content"]} for m in messages])["text"]
        complaint = CONFIG["model"]["format_error_template"]
        actions = parse_regex_actions(text, action_regex=ACTION, format_error_template=complaint)
        return {"role": "assistant", "content": text, "extra": {"actions": actions}}

    def format_message(self, **message: Any) -> Message:
        return message

    def format_observation_messages(self, message: Message, outputs: List[Message], variables: Message) -> Any:
        template = CONFIG["model"]["observation_template"]
        return format_observation_messages(outputs, observation_template=template, template_vars=variables)


class Workspace(Part):
    def execute(self, action: Message) -> Message:
        answer = call(type="run", command=action["command"])
        if answer["text"].lstrip().startswith(FINISHED):
            raise Submitted({"role": "exit", "content": ""})
        status = -1 if answer["exit"] is None else answer["exit"]
        return {"output": answer["text"], "returncode": status, "exception_info": ""}


def main() -> None:
    bug = json.loads(sys.stdin.readline())
    failures = [f"The test {f['test']} fails: {f['message']}" for f in bug["failures"]]
    templates = {key: CONFIG["agent"][key] for key in ("system_template", "instance_template")}
    with contextlib.suppress(Spent):
        DefaultAgent(Model(), Workspace(), step_limit=MAX_TURNS, **templates).run("\n".join([bug["report"], *failures]))
    with contextlib.suppress(Spent):
        call(type="submit")


if __name__ == "__main__":
    main()
