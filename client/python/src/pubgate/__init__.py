"""Publish and deploy VGI catalogs through a pubgate gateway, and follow their pointers.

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
    PlanBlocked,
    PubgateError,
    StalePlan,
    TooLarge,
    Unavailable,
)
from ._fetch import FetchPolicy
from ._history import Current, Entry, History, Plan, Step
from ._model import Busy, Descriptor, Finding, Identity, Lease, Published
from ._token import TokenSource

__all__ = [
    "Busy",
    "Client",
    "Current",
    "Denied",
    "Descriptor",
    "Entry",
    "FetchPolicy",
    "Finding",
    "History",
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
    "Plan",
    "PlanBlocked",
    "PubgateError",
    "Published",
    "StalePlan",
    "Step",
    "TokenSource",
    "TooLarge",
    "Unavailable",
]
