"""The typed client of a skulens service.

    from skulens_client import Client

    for count in Client().scan("shelf.jpg").counts:
        print(count.sku, count.name, count.facings)

The public names are those below, and the types of the results' parts in `skulens_client.results`.
"""

from skulens_client.client import Client
from skulens_client.connection import quote_segment
from skulens_client.errors import (
    ApiError,
    Conflict,
    ConnectionFailed,
    Forbidden,
    IgnoredParameterWarning,
    InvalidRequest,
    InvalidWebhook,
    JobFailed,
    NotFound,
    ScanFailed,
    SkulensError,
    Unauthorized,
    Unavailable,
    UnexpectedResponse,
    WaitTimeout,
)
from skulens_client.results import (
    Assortment,
    Block,
    Change,
    Compliance,
    Count,
    Detections,
    Item,
    Job,
    Lookup,
    LookupResult,
    Match,
    Model,
    Planogram,
    Reference,
    Report,
    Scan,
    Sku,
)
from skulens_client.retry import Retry
from skulens_client.webhooks import verify_webhook

__all__ = [
    "ApiError",
    "Assortment",
    "Block",
    "Change",
    "Client",
    "Compliance",
    "Conflict",
    "ConnectionFailed",
    "Count",
    "Detections",
    "Forbidden",
    "IgnoredParameterWarning",
    "InvalidRequest",
    "InvalidWebhook",
    "Item",
    "Job",
    "JobFailed",
    "Lookup",
    "LookupResult",
    "Match",
    "Model",
    "NotFound",
    "Planogram",
    "Reference",
    "Report",
    "Retry",
    "Scan",
    "ScanFailed",
    "Sku",
    "SkulensError",
    "Unauthorized",
    "Unavailable",
    "UnexpectedResponse",
    "WaitTimeout",
    "quote_segment",
    "verify_webhook",
]
