"""Publish VGI catalogs through a pubgate gateway, and follow their pointers.

`Client` needs no VGI software. The mixin for `vgi-python` workers is `pubgate.worker.PubgateMixin`.
"""

from ._answer import Inline, NotModified, OnFailure
from ._client import Client
from ._errors import (
    Denied,
    IdentityMoved,
    InvalidCatalog,
    InvalidRequest,
    NotPublished,
    ObjectError,
    PubgateError,
    TooLarge,
    Unavailable,
)
from ._fetch import FetchPolicy
from ._model import Busy, Descriptor, Finding, Identity, Lease, Published
from ._token import TokenSource

__all__ = [
    "Busy",
    "Client",
    "Denied",
    "Descriptor",
    "FetchPolicy",
    "Finding",
    "Identity",
    "IdentityMoved",
    "Inline",
    "InvalidCatalog",
    "InvalidRequest",
    "Lease",
    "NotModified",
    "NotPublished",
    "ObjectError",
    "OnFailure",
    "PubgateError",
    "Published",
    "TokenSource",
    "TooLarge",
    "Unavailable",
]
