"""Write a 4-bit copy of a model: `python -m policy_studio.providers.local.quantise WEIGHTS TARGET`."""

import sys
from typing import Any

if __name__ == "__main__":
    from mistralrs import ModelDType, Runner, Which

    weights, target = sys.argv[1:]
    # Left to choose, the engine widens the weights to 32 bits on a CPU and needs far more memory.
    which: Any = Which.Plain(model_id=weights, write_uqff=target, dtype=ModelDType.BF16)
    Runner(which, in_situ_quant="Q4K", token_source="none")
