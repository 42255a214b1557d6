"""A JSON server on loopback whose whole replies a test writes, and a way to play one conversation."""

import asyncio
import json
import threading
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from policy_studio.runner.agents.targets import load_target
from policy_studio.runner.play import play
from policy_studio.runner.settings import UserSettings, VersionSettings
from policy_studio.runner.user.simulated_user import SimulatedUser
from support.scripted import ScriptedModel
from support.talk import scenario

LINES = ("I want my card cancelled.", "It has been a week.", "Could someone look at it?", "I am still here.")
agent_under_test = None


@dataclass
class Raw:
    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: dict
    body: dict


class JsonServer(ThreadingHTTPServer):
    """Replies in turn, the last for ever. A reply is a JSON value, a Raw, or a function of the body."""

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = list(replies)
        self.received = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def bodies(self):
        return [request.body for request in self.received]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.received.append(
            Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        )
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(body) if callable(reply) else reply
        reply = reply if isinstance(reply, Raw) else Raw(200, reply)
        data = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        with suppress(ConnectionError):
            self.send_response(reply.status)
            usual = {"content-length": len(data), "content-type": "application/json"}
            for name, value in (usual | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


def chat_reply(content, finish_reason="stop", usage=None, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return {"choices": [choice]} | ({"usage": usage} if usage else {})


def user_model(*drafts, reached=lambda chat: False, capability="strong"):
    """Writes `drafts` in turn, the last for ever. `reached` answers the goal check from its question."""
    left = list(drafts or LINES)

    def answer(request):
        if request.choices:
            standing = reached(request.messages[-1].content)
            return {True: "yes", False: "no"}.get(standing, standing)
        return left.pop(0) if len(left) > 1 else left[0]

    model = ScriptedModel(answer)
    model.capability = capability
    return model


def version_of(function, kind="callable", **settings):
    """A version that runs `function`, found by name like any user's agent."""
    global agent_under_test
    agent_under_test = function
    return VersionSettings(**{kind: f"{__name__}:agent_under_test"}, **settings)


def played(agent, model=None, case=None, *, agent_model=None, folder=None, replicate=0, user=None, **options):
    """One conversation. `agent` is a version's settings or a function of the case."""
    version = agent if isinstance(agent, VersionSettings) else version_of(agent)
    simulated = SimulatedUser(model or user_model(), UserSettings(**{"max_turns": 3} | (user or {})))

    async def run():
        async with aclosing(
            load_target(version, folder or Path(__file__).parent / "none", agent_model)
        ) as target:
            return await play(case or scenario(), replicate, target, simulated, **options)

    return asyncio.run(run())


def answering(*answers):
    """An agent that gives `answers` in turn, the last for ever."""

    def talk(case):
        left = list(answers)
        user = case.simulated_user()
        message = user.opening()
        while message is not None:
            message = user.reply(left.pop(0) if len(left) > 1 else left[0])

    return talk


def said(conversation, role="user"):
    return [m.content for m in conversation.messages if m.role == role and m.content]
