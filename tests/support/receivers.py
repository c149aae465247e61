"""Receivers of alerts, on loopback."""

import asyncio
import base64
import json
from email import message_from_bytes, policy

from aiohttp import web
from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

from support.services import FakeService
from support.system import find_free_port

SECRET = "whsec_" + base64.b64encode(b"a secret of thirty-two bytes....").decode()
HANG = "never answer"


class WebhookReceiver(FakeService):
    """Answers each request with the next of `answers`, and then with 200."""

    def __init__(self):
        super().__init__()
        self.answers = []
        self.attempts = []  # every body
        self.accepted = []

    def build_webhook_settings(self, **settings):
        url = f"http://{self.address}/signed/path-secret"
        return {"type": "webhook", "url": url, "secret": SECRET, **settings}

    def build_slack_settings(self, **settings):
        return {"type": "slack", "url": f"http://{self.address}/chat/path-secret", **settings}

    def get_routes(self):
        return [web.route("*", "/{kind}/{secret}", self.receive_alert)]

    async def receive_alert(self, request):
        raw = await request.read()
        assert len(raw) < 20_000
        body = json.loads(raw)
        if request.match_info["kind"] == "signed":
            Webhook(SECRET).verify(raw, dict(request.headers))
            assert request.headers["webhook-id"] == body["id"]
        self.attempts.append(body)
        answer = self.answers.pop(0) if self.answers else 200
        if answer is HANG:
            await asyncio.Event().wait()
        if answer == 200:
            self.accepted.append(body)
        return web.Response(status=answer, headers=self.refusal_headers)


class MailServer:
    def __init__(self, **options):
        self.messages = []
        self._server = Controller(
            self, "127.0.0.1", find_free_port(), server_hostname="mail", ready_timeout=60, **options
        )

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    def build_email_settings(self, **settings):
        people = {"sender": "adrwatch@example.org", "to": "safety@example.org"}
        where = {"host": "127.0.0.1", "port": self._server.port, "tls": "none"}
        return {"type": "email", **where, **people, **settings}

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"
