"""Run 200 conversations on a provider that fails one call in five, and count those that get a verdict.

    python benchmarks/flaky_provider.py

The failures are 429, 500, no reply until the timeout, and JSON cut in half, equally often. The simulated user
and the judge both use the provider, with the default retries. Its answers are those of the latency server.
"""

import json
import random
import runpy
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

SERVER = Path(__file__).parents[2] / "shared" / "tools" / "latency_server.py"
STUDIO = str(Path(sys.executable).with_name("policy-studio"))
CONVERSATIONS = 200
TIMEOUT = 2
FAILURES = ("429", "500", "timeout", "cut")
answer = runpy.run_path(str(SERVER))["answer"]
luck = random.Random(0)
served = Counter()


class Flaky(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        outcome = luck.choice(FAILURES) if luck.random() < 0.2 else "answered"
        served[outcome] += 1
        if outcome == "timeout":
            time.sleep(TIMEOUT + 0.5)
            return
        reply = {"choices": [{"message": {"content": answer(request)}, "finish_reason": "stop"}]}
        body = json.dumps({"error": {"message": "Try again."}} if outcome.isdigit() else reply).encode()
        body = body[: len(body) // 2] if outcome == "cut" else body
        self.send_response(int(outcome) if outcome.isdigit() else 200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


def studio(folder, *arguments):
    done = subprocess.run([STUDIO, *arguments, "--json"], cwd=folder, capture_output=True, text=True)
    return json.loads(done.stdout) if done.stdout else sys.exit(done.stderr)


def main(folder):
    server = Server(("127.0.0.1", 0), Flaky)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    model = {"provider": "openai_compatible", "base_url": url, "model": "flaky", "timeout": TIMEOUT}
    system = {"name": "desk", "respond": "desk:respond", "simulated_user": model | {"max_turns": 4}}
    (folder / "studio.yaml").write_text(yaml.safe_dump({"system": system, "judge": model}))
    (folder / "desk.py").write_text("def respond(messages):\n    return 'Sorry. Tell me more.'\n")
    scenario = {
        "description": "A shopper.",
        "goal": "Get a refund.",
        "expected": {"behaviors": [{"id": "B1", "text": "The agent apologises."}]},
    }
    lines = (json.dumps({"id": f"S-{number}"} | scenario) for number in range(CONVERSATIONS))
    (folder / "scenarios.jsonl").write_text("\n".join(lines))
    set_id = studio(folder, "sets", "import", "scenarios.jsonl")["id"]
    run = studio(folder, "run", set_id, "--concurrency", "32")
    print("calls:", dict(served))
    print("conversations:", run["counts"])
    print(f"with a verdict: {(run['counts']['passed'] + run['counts']['failed']) / CONVERSATIONS:.1%}")
    print("errors:", [c["error"] for c in run["conversations"] if c["error"]])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
