"""`ui`."""

from typing import Annotated

import typer

from policy_studio.cli.command import Invocation, Result


def ui(
    invocation: Invocation,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8501,
    address: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs OIDC sign-in.")
    ] = "127.0.0.1",
) -> Result:
    """Serve the studio to a browser, until interrupted."""
    from policy_studio.app.server import serve

    url = serve(invocation.studio, address, port, invocation.note)
    return Result({"url": url}, [])
