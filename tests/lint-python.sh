#!/usr/bin/env bash
# Runs ruff on all Python and mypy on its source, in the environment that tests/full.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/tools.sh

python=${PUBGATE_TEST_PYTHON:-$tools/python/bin/python}
[[ -x $python ]] || fail "run tests/full.sh first, or set PUBGATE_TEST_PYTHON"

"$python" -m pip install --quiet ruff mypy
"$python" -m ruff check .
"$python" -m ruff format --check .
MYPYPATH=client/python/src "$python" -m mypy --config-file client/python/pyproject.toml \
  client/python/src examples/*.py
