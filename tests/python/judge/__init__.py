"""Seeded catalogs and single edits of them, on which DuckDB judges `pubgate check` and `pubgate plan`.

PYTHONPATH=tests/python python -m judge target/release/pubgate 20000
"""
