#!/usr/bin/env bash
# Fuzzes one target, starting from the test fixtures and examples. Needs cargo-fuzz and zstd.
# usage: fuzz/run.sh envelope|batches|request|sql|ddl|description [SECONDS]
set -euo pipefail
cd "$(dirname "$0")"
target=${1:?name a target: envelope, batches, request, sql, ddl or description}
corpus=corpus/$target
mkdir -p "$corpus"
case $target in
envelope | batches)
    find ../catalog/tests/fixtures -name '*.arrow.zst' | while read -r fixture; do
        zstd -qdf "$fixture" -o "$corpus/$(basename "$fixture" .zst)"
    done
    ;;
request) zstd -qdc ../catalog/tests/fixtures/python-requests.txt.zst | while read -r name body; do
    base64 -d <<<"$body" >"$corpus/$name"
done ;;
sql) split -l 1 sql.seeds "$corpus/seed-" ;;
ddl)
    cat ../examples/shop.sql ../tests/python/schemas/*.sql | awk -v RS= -v to="$corpus/seed-" '{ print >(to NR) }'
    echo "CREATE TABLE t(a INT, g INT AS (a)); CREATE VIEW v AS SELECT g FROM t; -- load.sql
COPY t FROM 't.csv' (FORMAT 'csv', delimiter '|');" >"$corpus/seed-export"
    ;;
description) cp ../examples/shop.toml "$corpus" ;;
esac
# Sanitizers need a nightly toolchain, and the code under test has no unsafe.
exec cargo fuzz run --fuzz-dir . -s none "$target" -- -max_total_time="${2:-600}" -print_final_stats=1
