"""Tells which environment variables hold secrets, and keeps their values out of reports."""

import functools
import os
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from harness.core.model import Result

Plain = TypeVar("Plain")

_ANYWHERE_IN_NAME = re.compile(
    "TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(?:API|ACCESS|PRIVATE|LICENSE|SSH|AUTH)KEY", re.IGNORECASE
)
# These are also parts of harmless words, as PAT is of PATH, so they count only as whole words.
_WORDS_OF_NAME = {"KEY", "KEYS", "JWT", "PAT", "PASS", "PW", "PWD", "AUTH", "OAUTH", "AUTHORIZATION", "CREDS", "COOKIE"}
_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD_IN_URL = re.compile(r"(://[^\s/:]*:)([^\s/]+)@")
_SHORTEST = 6  # a shorter value, such as `1` or `false`, would be found in any text


def is_secret(name: str, value: str) -> bool:
    """Whether the variable's name suggests a secret, or its value holds a URL with a password."""
    return _is_name_of_secret(name) or bool(_PASSWORD_IN_URL.search(value))


def secrets_in(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if is_secret(name, value)}


def recognisable(secrets: Mapping[str, str]) -> dict[str, str]:
    """The name for each value that is long enough to be recognised in other text. The longest comes first."""
    longest_first = sorted(secrets.items(), key=lambda item: len(item[1]), reverse=True)
    return {value: name for name, value in longest_first if len(value) >= _SHORTEST}


def without_secrets(result: Result, secrets: Mapping[str, str]) -> Result:
    """The result with `[hidden: NAME]` for each secret in what it quotes, and with no password in any URL."""
    replacements = _replacements(tuple(secrets.items()))
    return msgspec.structs.replace(
        result,
        findings=_replace_in(result.findings, replacements),
        last_output=_replace_in(result.last_output, replacements),
        rerun=_replace_in(result.rerun, replacements),
        bless=_replace_in(result.bless, replacements),
    )


def without_own_secrets(value: Plain) -> Plain:
    """A copy of plain data without the secrets of the harness's environment, which {env.NAME} may have put there."""
    hidden: Plain = _replace_in(value, _replacements(tuple(own_secrets().items())))
    return hidden


@functools.cache
def own_secrets() -> Mapping[str, str]:
    """The secrets in the harness's environment. It is read once, so a program that may change it must not use this."""
    return secrets_in(os.environ)


@functools.cache
def _is_name_of_secret(name: str) -> bool:
    words = {word.upper() for word in _WORD.findall(name)}
    return name != "PWD" and bool(_ANYWHERE_IN_NAME.search(name) or words & _WORDS_OF_NAME)


@functools.cache
def _replacements(secrets: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """Each text that would give a secret away, and what to show in its place."""
    replacements: dict[str, str] = {}
    for name, value in secrets:
        hidden = f"[hidden: {name}]"
        # A report may quote one line of a key, or a password without its URL.
        parts = [*value.splitlines(), *(password for _, password in _PASSWORD_IN_URL.findall(value))]
        for part in parts:
            if len(part) >= _SHORTEST:  # {env.NAME} is escaped in a pattern and in a query
                replacements |= dict.fromkeys((part, re.escape(part), part.replace("'", "''")), hidden)
        if 0 < len(value) < _SHORTEST:
            replacements[f"{name}={value}"] = f"{name}={hidden}"
    return dict(sorted(replacements.items(), key=lambda item: len(item[0]), reverse=True))


def _replace_in(value: Any, replacements: Mapping[str, str]) -> Any:
    """A copy of a text, or of any plain data, with the replacements made in all its text."""
    if isinstance(value, str):
        for secret, hidden in replacements.items():
            value = value.replace(secret, hidden)
        return _PASSWORD_IN_URL.sub(r"\1[hidden]@", value)
    if isinstance(value, tuple):
        return tuple(_replace_in(item, replacements) for item in value)
    if isinstance(value, dict):
        return {key: _replace_in(item, replacements) for key, item in value.items()}
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value)
        quoting = {name: item for name, item in fields.items() if name not in ("kind", "level")}
        return msgspec.structs.replace(value, **_replace_in(quoting, replacements))
    return value
