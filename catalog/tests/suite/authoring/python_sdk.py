"""Reads an envelope from standard input with vgi-python, and prints what the SDK made of it as JSON."""

import json
import sys

import pyarrow as pa
from vgi.argument_spec import schema_to_argument_specs
from vgi.catalog.catalog_interface import ScanFunctionResult
from vgi.catalog.contents_codec import decode_inventory
from vgi.protocol import CatalogContentsResponse


def batch(data):
    return pa.ipc.open_stream(data).read_next_batch()


def schema(data):
    return pa.ipc.read_schema(pa.py_buffer(data))


def scan(data):
    call = ScanFunctionResult.deserialize(batch(data))
    named = {name: value.as_py() for name, value in call.named_arguments.items()}
    return [call.function_name, [value.as_py() for value in call.positional_arguments], named]


def table(info):
    columns = schema(info.columns)
    return {
        "columns": [f"{field.name} {field.type}" for field in columns],
        "metadata": {f.name: {k.decode(): v.decode() for k, v in f.metadata.items()} for f in columns if f.metadata},
        "primary_key": info.primary_key_constraints,
        "not_null": info.not_null_constraints,
        "unique": info.unique_constraints,
        "check": info.check_constraints,
        "foreign_keys": [batch(key).to_pylist()[0] for key in info.foreign_key_constraints],
        "scan": scan(info.scan_function) if info.scan_function else None,
    }


def signature(info):
    return [[spec.position, spec.name, spec.is_const] for spec in schema_to_argument_specs(schema(info.arguments))]


def contents(entry):
    functions = [*entry.scalar_functions, *entry.aggregate_functions, *entry.table_functions]
    macros = [*entry.scalar_macros, *entry.table_macros]
    return {
        "tables": {info.name: table(info) for info in entry.tables},
        "views": {info.name: info.definition for info in entry.views},
        "functions": {info.name: signature(info) for info in functions},
        "macros": {info.name: [info.parameters, info.parameter_default_values.to_pylist()] for info in macros},
        "indexes": {info.name: [info.table_name, info.expressions] for info in entry.indexes},
    }


response = CatalogContentsResponse.deserialize_from_bytes(batch(sys.stdin.buffer.read())["result"][0].as_py())
json.dump({".".join(entry.schema.path): contents(entry) for entry in decode_inventory(response)}, sys.stdout)
