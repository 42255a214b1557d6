"""A model whose answers a test writes."""

import json

from policy_generator.llm.model import Completion, Usage, usual_capability


class ScriptedModel:
    """Answers from a function of the request, or from a list whose last answer repeats.

    An answer is text, a value to send as JSON, a whole Completion, or an exception to raise.
    """

    def __init__(self, *answers, identity="scripted"):
        self.answers = list(answers)
        self.identity = identity
        self.capability = usual_capability(identity)
        self.requests = []

    async def complete(self, request):
        self.requests.append(request)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if callable(answer):
            answer = answer(request)
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, Completion):
            return answer
        text = answer if isinstance(answer, str) else json.dumps(answer)
        return Completion(text, Usage(calls=1, input_tokens=10, output_tokens=2))
