"""Steers half of Schemathesis's valid requests to a publication that exists.

Left to chance, hardly any would get past the checks on an identity. The test has published
`shop.arrow`, and left its descriptor in `descriptor.json`.
"""

import json
import random
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import schemathesis

ENVELOPE = Path("shop.arrow").read_bytes()
DESCRIPTOR = json.loads(Path("descriptor.json").read_text())
IDENTITY = {"namespace": "shop", "revision": "r", "version": 1, "wire": "vgi.v3/3.2", "scope": "s"}
KNOWN = IDENTITY | {name: DESCRIPTOR[name] for name in ("key", "sha256")}
KNOWN |= {"identity": IDENTITY, "from": IDENTITY, "sequence": 1, "expected_sequence": 0}
RIVALS = ("attachment", "profiles", "cursor", "source")
# All of the object or none, since the HTTP library inflates whatever part it gets.
RANGES = ("bytes=0-", "bytes=-999999", "bytes=999999-", "bytes=-0", "bytes=9-0")


def steered(fields):
    return {name: KNOWN.get(name, value) for name, value in fields.items() if name not in RIVALS}


def steer(case, chance):
    case.path_parameters = steered(case.path_parameters)
    if isinstance(case.body, dict):
        case.body = steered(case.body)
    if "wire" in case.query:
        generated = case.query
        case.query = steered(generated) | {"scope": KNOWN["scope"]}
        if "revision" in generated and chance.random() < 0.5:
            case.query["revision"] = generated["revision"]
    if case.method == "PUT":
        case.headers.pop("Content-Encoding", None)
        at = chance.randrange(len(ENVELOPE))
        case.body = chance.choice((ENVELOPE, ENVELOPE[:at] + b"\xff" + ENVELOPE[at + 1 :]))
    if case.path.startswith("/v1/objects/"):
        url = urlsplit(DESCRIPTOR["url"])
        case.path, case.query = url.path, dict(parse_qsl(url.query))
        case.headers["Range"] = chance.choice(RANGES)
    if case.path.endswith("/warm"):
        case.body = chance.choice(({"namespace": "shop"}, {"identity": IDENTITY}))


@schemathesis.hook
def before_call(context, case, kwargs):
    body = case.body if isinstance(case.body, dict | bytes) else None
    chance = random.Random(ascii((case.path_parameters, case.query, body)))
    if case.meta.generation.mode.is_positive and chance.random() < 0.5:
        steer(case, chance)
    # A lease that an earlier request took would hold this one up.
    if case.method == "POST" and case.path.endswith("/lease") and may_wait(case.query):
        case.query["wait"] = 0


def may_wait(query):
    try:
        return float(query.get("wait", 20)) > 0
    except (TypeError, ValueError):
        return False
