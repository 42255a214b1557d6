"""Write a 4-bit copy of a model: `python -m policy_studio.providers.quantise WEIGHTS TARGET`."""

import sys

if __name__ == "__main__":
    from mistralrs import Runner, Which

    weights, target = sys.argv[1:]
    Runner(Which.Plain(model_id=weights, write_uqff=target), in_situ_quant="Q4K", token_source="none")
