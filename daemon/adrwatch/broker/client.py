"""Kafka connections: client options, TLS, SASL and error classification."""

import asyncio
import ssl
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.errors import KafkaError, KafkaTimeoutError
lazy import aiokafka.errors
lazy from aiokafka.conn import collect_hosts, create_conn

from adrwatch.config.kafka import KafkaSettings
from adrwatch.config.settings import Settings
from adrwatch.core.errors import UnavailableError, UsageError


class BrokerError(Exception):
    """An administrative request failed because of `cause`."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(str(cause))
        self.cause = cause


def create_tls_context(kafka: KafkaSettings) -> ssl.SSLContext | None:
    """Return a context that verifies the broker's certificate and hostname, or None."""
    if not (kafka.tls or kafka.ca_file or kafka.cert_file):
        return None
    setting = "`kafka.ca_file`"
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
        if kafka.cert_file:
            setting = "`kafka.cert_file` and its unencrypted key"
            context.load_cert_chain(kafka.cert_file, kafka.key_file, password="")
    except OSError as error:
        raise UsageError(f"Cannot load {setting}: {error.strerror}") from None
    return context


def build_security_options(kafka: KafkaSettings) -> dict[str, Any]:
    """Keyword arguments of kafka-python's clients."""
    context = create_tls_context(kafka)
    transport = "SSL" if context else "PLAINTEXT"
    if not kafka.password:
        return {"security_protocol": transport, "ssl_context": context}
    return {
        "security_protocol": f"SASL_{transport}",
        "ssl_context": context,
        "sasl_mechanism": kafka.sasl_mechanism,
        "sasl_plain_username": kafka.username,
        "sasl_plain_password": kafka.password.get_secret_value(),
    }


def _probe_connection(settings: Settings) -> Exception | None:
    """Connect to the first broker and return the resulting error, if any."""

    async def open_connection() -> None:
        [(host, port, _)] = collect_hosts(settings.broker_addresses[:1])
        options = build_security_options(settings.kafka)
        (await create_conn(host, port, request_timeout_ms=5_000, **options)).close()

    with ThreadPoolExecutor(1) as thread:  # the caller's may be running an event loop
        error = thread.submit(asyncio.run, open_connection()).exception()
    return error if isinstance(error, Exception) else None


def build_client_options(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap_servers": settings.broker_addresses,
        "client_id": "adrwatch",
        "bootstrap_timeout_ms": 5_000,
        **build_security_options(settings.kafka),
    }


def build_unavailable_error(error: BaseException, settings: Settings) -> UnavailableError:
    return UnavailableError(f"Kafka at {settings.broker} is unavailable: {error}")


def diagnose_error(error: KafkaError, settings: Settings) -> Exception:
    """Return the cause of `error`. kafka-python reports every connection failure as a timeout."""
    return (isinstance(error, KafkaTimeoutError) and _probe_connection(settings)) or error


def is_permanent_error(error: Exception) -> bool:
    """Return True for TLS, authentication, authorization and topic name errors of either client."""
    return isinstance(
        error,
        (
            ssl.SSLCertVerificationError,
            errors.AuthorizationError,
            errors.IllegalSaslStateError,
            errors.InvalidTopicError,
            errors.SaslAuthenticationFailedError,
            errors.UnsupportedSaslMechanismError,
            aiokafka.errors.AuthenticationFailedError,
            aiokafka.errors.AuthenticationMethodNotSupported,
            aiokafka.errors.IllegalSaslStateError,
            aiokafka.errors.SaslAuthenticationFailed,
            aiokafka.errors.UnsupportedSaslMechanismError,
        ),
    )


@contextmanager
def open_admin_client(settings: Settings) -> Iterator[KafkaAdminClient]:
    """Raise BrokerError, with the diagnosed cause, for any Kafka error in the block."""
    try:
        with closing(KafkaAdminClient(**build_client_options(settings))) as admin:
            yield admin
    except KafkaError as error:
        raise BrokerError(diagnose_error(error, settings)) from None
