"""The CPU time of one model call on each provider's path, against a local server that answers at once.

    python benchmarks/provider_cpu.py [--calls 1024]

Calls go 64 at once, with a prompt like the simulated user's. The server has a process of its own, and the
first call, which imports the provider's libraries, is timed apart.
"""

import argparse
import asyncio
import multiprocessing
import os
import socket
import time

from aiohttp import web

from policy_generator.llm.model import Message, Request
from policy_studio.providers.connect import connect
from policy_studio.providers.settings import ModelSettings

AT_ONCE = 64
TEXT = {"type": "text", "text": "I would like a refund."}
SAID = {"id": "1", "type": "message", "role": "assistant"}
COMMON = {"id": "1", "model": "m", "usage": {"input_tokens": 500, "output_tokens": 6, "total_tokens": 506}}
REPLIES = {
    "completions": {"choices": [{"message": {"content": TEXT["text"]}, "finish_reason": "stop"}]},
    "messages": COMMON | SAID | {"content": [TEXT], "stop_reason": "end_turn"},
    "responses": COMMON
    | {"object": "response", "created_at": 1, "status": "completed"}
    | {"output": [SAID | {"content": [TEXT | {"type": "output_text", "annotations": []}]}]},
}
MODELS = [
    {"provider": "openai_compatible", "model": "m"},
    {"provider": "openai", "model": "gpt-6.1-sol", "api": "responses"},
    {"provider": "anthropic", "model": "claude-sonnet-5-5"},
]
REQUEST = Request(
    (
        Message(role="system", content="You are a customer who writes briefly. " * 45),
        Message(role="user", content="I am looking into it. Could you tell me more?"),
    )
)


def serve(listener):
    async def answer(request):
        await request.read()
        return web.json_response(REPLIES[request.path.rpartition("/")[2]])

    app = web.Application()
    app.router.add_post("/{path:.*}", answer)
    web.run_app(app, sock=listener, print=None)


async def measure(settings, rounds):
    started = time.process_time()
    async with connect(settings) as model:

        async def ask(times):
            for _ in range(times):
                assert (await model.complete(REQUEST)).text == TEXT["text"]

        await ask(1)
        warm = time.process_time()
        await asyncio.gather(*(ask(rounds) for _ in range(AT_ONCE)))
        each = (time.process_time() - warm) / (rounds * AT_ONCE)
    print(
        f"{settings.provider}: {1000 * each:.2f} ms of CPU a call, and {warm - started:.1f} s for the first"
    )


def main(calls):
    os.environ["BENCHMARK_KEY"] = "unused"
    with socket.create_server(("127.0.0.1", 0), backlog=2 * AT_ONCE) as listener:
        multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
        local = {
            "base_url": f"http://127.0.0.1:{listener.getsockname()[1]}/v1",
            "api_key_env": "BENCHMARK_KEY",
        }
        for model in MODELS:
            asyncio.run(measure(ModelSettings(**model, **local), max(1, calls // AT_ONCE)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=1024)
    main(parser.parse_args().calls)
