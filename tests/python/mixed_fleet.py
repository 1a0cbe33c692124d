"""Runs a replica of an earlier release beside a current one, on MinIO and under load.

    PUBGATE_TEST_RELEASED_BINARY=/path/to/old/pubgate tests/full.sh python -s tests/python/mixed_fleet.py

It is not among the usual tests, because building the earlier release takes minutes.
"""

import hashlib
import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

from pubgate import Client, Identity
from servers import Gateway, setting

REVALIDATE = 5
SECONDS = 40
IDENTITIES = 300
WIRE = "vgi.v3/3.2"


def envelope(gateway, views):
    (gateway.folder / "views.toml").write_text(
        "".join(f"[[view]]\nname = 'v{n}'\nsql = 'SELECT 1'\n" for n in range(views))
    )
    gateway.output("build", "views.toml", "-o", "views.arrow")
    return (gateway.folder / "views.arrow").read_bytes()


def test_a_mixed_fleet_loses_nothing_and_serves_nothing_stale(stack, tmp_path, minio, monkeypatch):
    store = minio.store()
    new = Gateway(stack, tmp_path, store)
    with monkeypatch.context() as patched:
        patched.setenv("PUBGATE_TEST_BINARY", setting("RELEASED_BINARY"))
        old = Gateway(stack, tmp_path, store)
    fleet, token = [old, new], new.token_for("publish,apply")
    clients = [Client(replica.url, token, retries=0) for replica in fleet]
    envelopes = [envelope(new, views) for views in (1, 2)]
    identities = [Identity("shop", f"r{n}", 1, WIRE, scope="public") for n in range(IDENTITIES)]
    live = {
        identity: clients[n % 2].publish(identity, envelopes[0]).descriptor for n, identity in enumerate(identities)
    }
    ended, applied, end = {}, [], time.monotonic() + SECONDS

    def replace_generations(writer):
        choose = random.Random(writer).choice
        while time.monotonic() < end:
            identity = choose(identities[writer::2])
            body = {"namespace": "shop", "key": live[identity].key, "manifest_id": live[identity].manifest_id}
            assert fleet[writer].admin("invalidate", body) == (200, {"invalidated": True})
            ended[live[identity].manifest_id] = time.monotonic()
            live[identity] = clients[writer].publish(identity, choose(envelopes)).descriptor
            time.sleep(0.1)

    def apply_in_turn():
        for n in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
            identity, client = Identity("shop", f"a{n}", 1, WIRE, scope="hosted"), clients[n % 2]
            client.publish(identity, envelopes[n % 2])
            applied.append(client.apply(client.plan(identity), allow=["drop_view:main.v1"]))
            time.sleep(1)

    def read(reader):
        reads, stalest = 0, 0
        for identity in itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(identities)):
            began, descriptor = time.monotonic(), clients[reader].descriptor(identity)
            reads, stalest = reads + 1, max(stalest, began - ended.get(descriptor and descriptor.manifest_id, began))
        return reads, stalest

    with ThreadPoolExecutor(5) as threads:
        writers = [*(threads.submit(replace_generations, n) for n in (0, 1)), threads.submit(apply_in_turn)]
        readers = list(threads.map(read, (0, 1)))
        for writer in writers:
            writer.result()
    print(f"\n{len(ended)} invalidations, {len(applied)} applies; reads and stalest answer (old, new): {readers}")
    # Without one stale answer, the run would not have tested the bound.
    assert 0 < max(stalest for _, stalest in readers) <= REVALIDATE

    time.sleep(REVALIDATE)
    for client in clients:
        for identity, descriptor in live.items():
            assert client.descriptor(identity).manifest_id == descriptor.manifest_id
            assert hashlib.sha256(client.fetch(identity)).hexdigest() == descriptor.sha256
        assert list(client.history("shop", "hosted", WIRE).entries) == applied[::-1][:20]
    for replica in fleet:
        assert "no damage" in replica.output("verify", "shop")
