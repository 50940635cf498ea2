"""Keeping a secret, or what someone typed, in a form that can only be compared."""

import hashlib


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
