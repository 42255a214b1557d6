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


def answer(runner: Runner, request: dict[str, Any]) -> dict[str, Any]:
    started = time.monotonic()
    try:
        response: Any = runner.send_chat_completion_request(ChatCompletionRequest(**request))
    except ValueError as error:
        return {"error": str(error)}
    choice = response.choices[0]
    candidates = choice.logprobs.content[0].top_logprobs if request.get("logprobs") else ()
    return {
        "text": choice.message.content or "",
        "truncated": choice.finish_reason == "length",
        "candidates": [(candidate.bytes or "", candidate.logprob) for candidate in candidates],
        "usage": {
            "calls": 1,
            "input_tokens": response.usage.prompt_tokens,
            "output_tokens": response.usage.completion_tokens,
            "seconds": time.monotonic() - started,
        },
    }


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
