"""Write a 4-bit copy of a model: `python -m policy_studio.providers.local.quantise WEIGHTS TARGET`."""

import sys
from typing import Any

if __name__ == "__main__":
    from mistralrs import Runner, Which

    weights, target = sys.argv[1:]
    which: Any = Which.Plain(model_id=weights, write_uqff=target)
    Runner(which, in_situ_quant="Q4K", token_source="none")
