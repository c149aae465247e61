"""Loads `hash_key`, from which the hasher and the cipher of the dead letters are derived.

The database holds only a check value of the key. An earlier release may have generated the secret
of the hashes and stored it there. The hashes cannot be recomputed, so that secret stays in use,
encrypted with `hash_key`.
"""

import logging
import os
import secrets
from base64 import urlsafe_b64encode
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from cryptography.fernet import Fernet
from platformdirs import user_state_path

from adrwatch.config.settings import Settings
from adrwatch.core.errors import UnavailableError, UsageError
from adrwatch.store.database import Database
from adrwatch.store.dead_letters import encrypt_dead_letters, has_plaintext_letters
from adrwatch.store.hashing import Hasher
from adrwatch.store.scrub import request_scrub, scrub_if_pending
from adrwatch.store.state import get_value, set_value

log = logging.getLogger(__name__)

_STATE_NAME = "hash_key"


class Keys(NamedTuple):
    hasher: Hasher
    cipher: Fernet


def has_registered_key(database: Database) -> bool:
    with database.begin_read() as connection:
        return get_value(connection, _STATE_NAME) is not None


def load_keys(database: Database, settings: Settings) -> Keys:
    """Return the keys of `database`, and encrypt what an earlier release stored in plaintext.

    Raise UsageError for a missing or different key, which would duplicate posts and miss deletions.
    """
    with database.begin_write() as connection:
        saved = get_value(connection, _STATE_NAME)
        is_upgrade = bool(saved and saved["secret"])
        if saved is None or is_upgrade:
            saved = _register_key(database, settings, saved and saved["secret"])
            set_value(connection, _STATE_NAME, saved)
        if is_upgrade:
            request_scrub(connection)
    keys = _derive_keys(database, settings, saved)
    if encrypt_dead_letters(database, keys.cipher) or is_upgrade:
        with suppress(UnavailableError):  # the request is stored, and the daemon retries it
            scrub_if_pending(database)
    return keys


def has_plaintext_secrets(database: Database) -> bool:
    """Return whether `load_keys` has a secret or a dead letter to encrypt."""
    with database.begin_read() as connection:
        saved = get_value(connection, _STATE_NAME)
        return bool(saved and saved["secret"]) or has_plaintext_letters(connection)


def verify_hash_key(connection: sa.Connection, database: Database, settings: Settings) -> None:
    """Raise the UsageError that `load_keys` would raise for a missing or different key."""
    if saved := get_value(connection, _STATE_NAME):
        if saved["secret"]:
            _check_upgrade_key(database, settings)
        else:
            _derive_keys(database, settings, saved)


def get_key_path(database: Database) -> Path:
    """Return the file that holds the key if `hash_key` is not set."""
    if database.path:
        return database.path.resolve().with_suffix(".hash-key")
    return user_state_path("adrwatch") / "hash-key"


def _register_key(
    database: Database, settings: Settings, old_secret: str | None
) -> dict[str, str | None]:
    """Return the state value that binds the database to the key. Generate a key if none exists."""
    if old_secret:
        _check_upgrade_key(database, settings)
    key = _read_key(database, settings) or _create_key_file(get_key_path(database))
    wrapped = old_secret and _build_cipher(key).encrypt(old_secret.encode()).decode()
    return {"secret": None, "check": _compute_check_value(key), "wrapped": wrapped}


def _check_upgrade_key(database: Database, settings: Settings) -> None:
    # A key file would lock out the workers on other hosts, and be lost with a container.
    if not database.path and not settings.hash_key:
        raise UsageError(
            "This database holds its hash key in plaintext. Set `hash_key` (ADRWATCH_HASH_KEY) to "
            "one new secret for all workers, such as the output of `openssl rand -hex 24`, and "
            "back it up. The stored key is then encrypted with it."
        )


def _derive_keys(database: Database, settings: Settings, saved: dict[str, str]) -> Keys:
    key = _read_key(database, settings)
    if key is None or _compute_check_value(key) != saved["check"]:
        problem = "`hash_key` is not the key of this database"
        if not settings.hash_key:
            state = "holds the key of another database" if key else "does not exist"
            problem = f"`hash_key` is not set, and {get_key_path(database)} {state}"
        raise UsageError(
            f"{problem}. Set it to the original key: the first worker's `hash_key`, or the content "
            "of the key file that it generated."
        )
    cipher, wrapped = _build_cipher(key), saved.get("wrapped")
    return Keys(Hasher(cipher.decrypt(wrapped).decode() if wrapped else key), cipher)


def _read_key(database: Database, settings: Settings) -> str | None:
    if settings.hash_key:
        return settings.hash_key.get_secret_value()
    path = get_key_path(database)
    try:
        return path.read_text("utf-8-sig", errors="replace").strip() or None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UsageError(f"Cannot read the hash key from {path}: {error.strerror}.") from None


def _create_key_file(path: Path) -> str:
    key = secrets.token_hex(32)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            print(key, file=file, flush=True)
            os.fsync(file.fileno())
    except OSError as error:
        raise UsageError(
            f"Cannot create the key file {path}: {error.strerror}. Set `hash_key` "
            "(ADRWATCH_HASH_KEY) to a secret of at least 16 characters."
        ) from None
    log.info("Generated the hash key %s. Back it up separately from the database.", path)
    return key


def _compute_check_value(key: str) -> str:
    return Hasher(key).hash_bytes(b"").hex()


def _build_cipher(key: str) -> Fernet:
    derived = blake2b(key.encode(), digest_size=32, person=b"adrwatch cipher").digest()
    return Fernet(urlsafe_b64encode(derived))
