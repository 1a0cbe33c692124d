"""A VGI worker that publishes its catalog through pubgate. It needs Python 3.13.

pip install './client/python[worker]' 'vgi-python[http,external]'
pubgate serve &
export PUBGATE_TOKEN=$(pubgate token --subject library-worker --namespace library --actions publish)
python examples/worker.py --demo              # loads the catalog as a client would
python examples/worker.py --http --port 8000  # or serves it; with no flags, over stdin and stdout
"""

import sys

import pyarrow as pa
from vgi import Worker
from vgi.catalog import Catalog, Schema, Table, View
from vgi.client import Client

from pubgate.worker import PubgateMixin

BOOKS = Table(
    name="books",
    columns=pa.schema([("id", pa.int64()), ("title", pa.string()), ("year", pa.int32())]),
    not_null=("id",),
    primary_key=(("id",),),
)
RECENT = View(name="recent_books", definition="SELECT * FROM books WHERE year >= 2020")


class LibraryWorker(PubgateMixin, Worker):
    catalog = Catalog(name="library", schemas=[Schema(path=["main"], tables=[BOOKS], views=[RECENT])])

    pubgate_namespace = "library"
    pubgate_revision = "example-1"
    pubgate_scope = "everyone"


def demo() -> None:
    """Starts this file as a subprocess worker, and loads its catalog with the SDK's own client."""
    client = Client([sys.executable, __file__])
    attached = client.catalog_attach(name="library", data_version_spec=None, implementation_version=None)
    for schema in client.contents(attach_opaque_data=attached.attach_opaque_data).schemas:
        print(".".join(schema.schema.path), [item.name for item in (*schema.tables, *schema.views)])


if __name__ == "__main__":
    if sys.argv[1:] == ["--demo"]:
        demo()
    else:
        LibraryWorker.main()
