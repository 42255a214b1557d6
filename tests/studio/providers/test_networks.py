"""Company networks: gateways' headers, private authorities and proxies."""

import ssl

import pytest
import trustme

from policy_generator.base.errors import InputError
from policy_generator.llm.model import ModelUnavailableError
from policy_studio.providers.settings import ModelSettings
from policy_studio.runner.settings import VersionSettings
from support.servers import JsonServer, Raw, chat_reply
from support.services import ask, claude

BOTH_PATHS = pytest.mark.parametrize(
    ("provider", "reply"), [("openai_compatible", chat_reply("yes")), ("anthropic", claude("yes"))]
)


class PrivateServer(JsonServer):
    authority = trustme.CA()

    def get_request(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.authority.issue_cert("127.0.0.1").configure_cert(context)
        connection, address = super().get_request()
        return context.wrap_socket(connection, server_side=True), address


@BOTH_PATHS
def test_a_private_authority_is_trusted_once_it_is_named(provider, reply, monkeypatch, tmp_path, waits):
    with PrivateServer(reply) as server:
        server.url = server.url.replace("http:", "https:")
        assert "SSL_CERT_FILE" in str(ask(server, provider=provider))
        server.authority.cert_pem.write_to_path(tmp_path / "ours.pem")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ours.pem"))
        assert ask(server, provider=provider).text == "yes"
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
        with pytest.raises(InputError, match=r"SSL_CERT_FILE names .*absent\.pem"):
            ask(server, provider=provider)


@BOTH_PATHS
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_login_is_named_as_the_cause(provider, reply, scheme, monkeypatch, waits):
    def refuse(handler):
        handler.send_error(407)

    with JsonServer(Raw(407, "Who are you?")) as proxy:
        monkeypatch.setattr(proxy.RequestHandlerClass, "do_CONNECT", refuse, raising=False)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv(f"{scheme}_proxy", proxy.url.replace("//", "//me:proxy-password@"))
        error = ask(proxy, provider=provider, base_url=f"{scheme}://model.invalid/v1")
    assert type(error) is ModelUnavailableError
    assert "407" in str(error) and "HTTPS_PROXY" in str(error) and "proxy-password" not in str(error)


def test_a_models_headers_are_sent_and_never_stored(monkeypatch):
    monkeypatch.setenv("GATEWAY", "from-the-environment")
    headers = {"api-key": "${GATEWAY}", "X-Other": "written-here"}
    with JsonServer(Raw(400, "from-the-environment and written-here are wrong")) as server:
        error = ask(server, headers=headers)
    assert server.received[0].headers["api-key"] == "from-the-environment"
    model = {"provider": "openai_compatible", "model": "m", "base_url": server.url, "headers": headers}
    version = VersionSettings(prompt_text="Hi", model=model)
    shown = f"{error} {ModelSettings(**model).redacted()} {version.redacted()}"
    assert "from-the-environment" not in shown and "written-here" not in shown
    for name, value in headers.items():
        with pytest.raises(InputError, match="header"):
            ModelSettings(**model | {"headers": {name: value}}).check_untrusted()
