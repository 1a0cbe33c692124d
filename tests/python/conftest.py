"""Tests in which DuckDB and the real VGI clients judge the `pubgate` binary.

They share the fixtures and servers of `client/python/tests/`.
"""

pytest_plugins = ["gateway_fixtures"]
