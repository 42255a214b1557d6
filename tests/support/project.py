"""A user's project in a folder, and an OpenAI-style server on loopback whose answers a test writes."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from support import author
from support.cli import cli_json
from support.judging import yes

AGENT = """
def talk(case):
    user = case.simulated_user()
    user.opening()
    user.end("The fee is $25.")


def forgetful(case):
    user = case.simulated_user()
    user.opening()
    user.end("The fee is $25." if case.id != "S-02" else "There is nothing to pay.")
"""
STALLING_AGENT = """
import time
from pathlib import Path


def talk(case):
    user = case.simulated_user()
    user.opening()
    while Path(f"stall-{case.id}").exists():
        time.sleep(0.02)
    user.end("The fee is $25.")
    with open("played", "a") as log:
        print(case.id, file=log)
"""
"""Waits in mid-conversation while a file is named after the scenario, and logs those that it finishes."""


class ModelServer(ThreadingHTTPServer):
    """`answer(request body)` gives the model's text, or an HTTP status to fail with. Use it in `with`."""

    request_queue_size = 256

    def __init__(self, answer=lambda request: "no", prompt_tokens=10):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 2}
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def settings(self, model="scripted"):
        return {"provider": "openai_compatible", "base_url": self.url, "model": model, "retries": 0}

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if not (sent := self.rfile.read(int(self.headers["content-length"]))):
            return  # Its sender was killed.
        request = json.loads(sent)
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if isinstance(answer, int):
            status, reply = answer, {"error": {"message": "Refused by the script."}}
        else:
            choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
            status, reply = 200, {"choices": [choice], "usage": self.server.usage}
        body = json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def generator(request):
    """An answer function that plays the generator's model."""
    system, *_, question = (message["content"] for message in request["messages"])
    schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
    answer = author.answer(system, question, schema)
    return answer if isinstance(answer, str) else json.dumps(answer)


def every_role(request):
    """An answer function for the card example: a generator, a willing customer and a lenient judge."""
    system, question = request["messages"][0]["content"], request["messages"][-1]["content"]
    if author.step_of(system):
        return generator(request)
    if system.startswith("You audit"):
        return yes(json.loads(re.findall(r'"agent": (".*")}', question)[-1]))
    if system.startswith("Decide whether"):
        return "yes" if "I have cancelled" in question else "no"
    if "first message" in question:
        return "Please cancel my card."
    if fact := re.search(r"Say that your (.*)", question):
        return f"My {fact[1]}"
    return "Yes, go ahead." if "your decision" in question else "I see. Goodbye. [LEAVE]"


def use_server(folder, server):
    """Put every role of the folder's studio.yaml on `server`."""
    config = yaml.safe_load((folder / "studio.yaml").read_text())
    user = server.settings() | {"capability": "weak"}
    config["system"]["simulated_user"] = config["system"].get("simulated_user", {}) | user
    roles = {"generator": server.settings() | {"capability": "weak"}, "judge": server.settings()}
    (folder / "studio.yaml").write_text(yaml.safe_dump(config | roles))


def start_example(folder, server):
    cli_json(folder, "init")
    use_server(folder, server)


def fee_scenario(number, **expected):
    """Needs no model: its opening is written, and code checks its one item."""
    fee = {"id": "D1", "rule": f"R-0{1 + number % 2}", "text": "The fee", "values": ["25"]}
    return {
        "id": f"S-{number:02}",
        "description": "A shop owner.",
        "goal": "Learn the fee.",
        "opening": "What is the fee?",
        "expected": expected or {"disclosures": [fee]},
    }


def write_project(folder, server, agent=AGENT, *, system=None, **settings):
    """studio.yaml and desk.py, with every role on `server`."""
    declared = {
        "name": "desk",
        "callable": "desk:talk",
        "simulated_user": "small",
        "versions": {"v2": {"callable": "desk:forgetful"}},
    }
    config = {
        "system": declared | (system or {}),
        "models": {"small": server.settings()},
        "generator": server.settings() | {"capability": "weak"},
        "judge": "small",
    }
    (folder / "studio.yaml").write_text(yaml.safe_dump(config | settings))
    (folder / "desk.py").write_text(agent)


def import_scenarios(folder, scenarios):
    """The new set's id. A number stands for that many fee scenarios."""
    if isinstance(scenarios, int):
        scenarios = [fee_scenario(number) for number in range(1, scenarios + 1)]
    (folder / "scenarios.jsonl").write_text("\n".join(map(json.dumps, scenarios)))
    return cli_json(folder, "sets", "import", "scenarios.jsonl")["id"]


def played(folder):
    return sorted((folder / "played").read_text().split()) if (folder / "played").exists() else []
