# Common tasks. `just` lists them, and CONTRIBUTING.md explains them.

set positional-arguments

[private]
default:
    @just --list --unsorted

# Start a gateway on a local store, with the example catalog
serve *flags:
    cargo run -- serve --config examples/pubgate.toml "$@"

# Run the tests that need only Rust, or those whose names match
test *filters:
    cargo test --workspace -- "$@"

# Run the tests that need MinIO, Python, a browser or Docker, or those whose names match
test-full *filters:
    tests/full.sh "$@"

# Run the simulation on a range of seeds, or on one
simulate seeds="0..2000":
    PUBGATE_TEST_SEEDS="$1" cargo test --workspace --test suite every_seed

# Format the Rust code
fmt:
    cargo fmt --all

# Run the quick checks on the Rust code
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets --locked -- -D warnings

# Check the licences, sources and advisories of the dependencies
deny:
    .ci/dependencies

# Regenerate openapi/openapi.json from the handlers
openapi:
    PUBGATE_TEST_REWRITE_OPENAPI=1 cargo test --workspace --test suite the_committed_document

# Run the benchmarks, or one part of them
bench *parts:
    cargo bench -- "$@"

# Fuzz one target of the catalog crate
fuzz target seconds="600":
    fuzz/run.sh "$@"

# Run everything that a change has to pass
ci:
    .ci/run
