"""An OpenID Connect provider on loopback, with the code flow and signed tokens. It signs anyone in."""

import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

LOGIN = '<form method="post"><label>Email <input name="email"></label></form>'


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = RSAKey.generate_key(2048, {"kid": "only"})
        self.codes = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def secrets_for(self, app_url):
        """The text of .streamlit/secrets.toml."""
        return (
            f"[auth]\nredirect_uri = '{app_url}/oauth2callback'\ncookie_secret = '{'s' * 32}'\n"
            "client_id = 'studio'\nclient_secret = 'secret'\n"
            f"server_metadata_url = '{self.url}/.well-known/openid-configuration'"
        )

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, url = urlsplit(self.path).path, self.server.url
        if path == "/authorize":
            self._send(LOGIN, {"content-type": "text/html"})
        elif path == "/keys":
            self._send(json.dumps(KeySet([self.server.key]).as_dict(private=False)))
        else:
            places = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            self._send(json.dumps({"issuer": url} | {name: url + place for name, place in places.items()}))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        if self.path == "/token":
            token = jwt.encode(
                {"alg": "RS256", "kid": "only"}, self.server.codes.pop(form["code"]), self.server.key
            )
            self._send(json.dumps({"access_token": "unused", "token_type": "Bearer", "id_token": token}))
            return
        asked, code, now = dict(parse_qsl(urlsplit(self.path).query)), secrets.token_hex(), int(time.time())
        claims = {"iss": self.server.url, "aud": asked["client_id"], "nonce": asked["nonce"]}
        person = {"sub": secrets.token_hex(4), "email": form["email"]}
        self.server.codes[code] = claims | person | {"iat": now, "exp": now + 3600}
        back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
        self._send("", {"location": back}, 303)

    def _send(self, body, headers=None, status=200):
        self.send_response(status)
        for name, value in (
            {"content-length": len(body)} | (headers or {"content-type": "application/json"})
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
