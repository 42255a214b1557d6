"""The process that holds a local model. Arguments: its folder, and its quantised parts.

It answers each line of JSON with another, and ends when its input does.
"""

import json
import os
import signal
import sys
import time
from typing import Any

from mistralrs import ChatCompletionRequest, Runner, Which

from policy_studio.providers.local.runaways import has_run_away


def answer(runner: Runner, request: dict[str, Any]) -> dict[str, Any]:
    started = time.monotonic()
    try:
        result, read, written = (_weigh if request.get("logprobs") else _write)(runner, request)
    except ValueError as error:
        return {"error": str(error).partition("\n")[0]}
    seconds = time.monotonic() - started
    return result | {
        "usage": {"calls": 1, "input_tokens": read, "output_tokens": written, "seconds": seconds}
    }


def _weigh(runner: Runner, request: dict[str, Any]) -> tuple[dict[str, Any], int, int]:
    """The likeliest first tokens, and the counts of tokens read and written."""
    response: Any = runner.send_chat_completion_request(ChatCompletionRequest(**request))
    candidates = [(c.bytes or "", c.logprob) for c in response.choices[0].logprobs.content[0].top_logprobs]
    return {"candidates": candidates}, response.usage.prompt_tokens, response.usage.completion_tokens


def _write(runner: Runner, request: dict[str, Any]) -> tuple[dict[str, Any], int, int]:
    """Streamed, so that a runaway can be stopped: the engine drops a request whose stream is dropped."""
    chunks: Any = runner.send_chat_completion_request(ChatCompletionRequest(**request, stream=True))
    text = ""
    for chunk in chunks:
        text += chunk.choices[0].delta.content or ""
        if reason := chunk.choices[0].finish_reason:
            result = {"text": text, "truncated": reason == "length"}
            return result, chunk.usage.prompt_tokens, chunk.usage.completion_tokens
        if has_run_away(text):
            break
    prompt = "\n".join(message["content"] for message in request["messages"])
    read, written = (len(runner.tokenize_text(part or " ", False, None)) for part in (prompt, text))
    return {"text": text, "truncated": True}, read, written


def main(folder: str, *parts: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # The engine logs to stdout.
    which: Any = Which.Plain(model_id=folder, from_uqff=list(parts))
    runner = Runner(which, prefix_cache_n=16, token_source="none")
    for line in sys.stdin:
        print(json.dumps(answer(runner, json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
