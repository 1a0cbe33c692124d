#!/usr/bin/env bash
# Runs the tests that `cargo test` ignores: those that need MinIO, Python, Kubernetes, a browser or Docker.
#
#   tests/full.sh [FILTER...] [TEST OPTION...]
#
# What is missing is installed under PUBGATE_TEST_TOOLS (default: ~/.cache/pubgate/test-tools),
# except Chromium, which comes from apt. To use your own, put `minio` or `promtool` on PATH, or set
# PUBGATE_TEST_MINIO_ENDPOINT (with _KEY and _SECRET), PUBGATE_TEST_PYTHON, PUBGATE_TEST_KUBERNETES
# or PUBGATE_TEST_CHROMIUM.
# PUBGATE_TEST_PACKAGE narrows the run to one crate. `tests/full.sh python [PYTEST OPTION...]` runs
# only the tests that are written in Python, and the comparison with released interfaces.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/tools.sh

python_packages=(
  'vgi-python[http,external]==0.47.0' vgi-rpc==0.52.2 vgi-polars==0.9.1 polars==2.2.0 pyarrow==27.0.0 duckdb==2.0.1
  boto3 pytest trustme 'schemathesis==4.32.*' prometheus-client cryptography markdown-it-py
  'moto[s3]==5.2.*' flask flask-cors 'oidc-provider-mock==0.4.*' 'authlib<1.8' httpx opentelemetry-proto pyyaml
)
scratch=$(mktemp -d)
started=()
skip=()

stop() {
  for pid in ${started[@]+"${started[@]}"}; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
  done
  rm -rf "$scratch"
}
trap stop EXIT
trap 'exit 130' INT TERM

find_python() {
  [[ -z ${PUBGATE_TEST_PYTHON:-} ]] || return 0
  local folder=$tools/python
  if [[ $(cat "$folder/installed" 2>/dev/null) != "${python_packages[*]}" ]]; then
    if ! { have python3.13 && python3.13 -m venv --clear "$folder" >/dev/null; }; then
      conda_install "$folder" "put python3.13 with its venv module on PATH" python=3.13 pip
    fi
    say "installing ${python_packages[*]}"
    "$folder/bin/python" -m pip install --quiet "${python_packages[@]}" >&2
    echo "${python_packages[*]}" >"$folder/installed"
  fi
  export PUBGATE_TEST_PYTHON=$folder/bin/python
}

find_chromium() {
  [[ -z ${PUBGATE_TEST_CHROMIUM:-} ]] || return 0
  local names=(chromium chromium-browser google-chrome) as_root=(env DEBIAN_FRONTEND=noninteractive)
  if ! command -v "${names[@]}" >/dev/null; then
    have apt-get || fail "install Chromium, or set PUBGATE_TEST_CHROMIUM to its path"
    [[ $EUID == 0 ]] || as_root=(sudo "${as_root[@]}")
    say "installing chromium with apt"
    { "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq --no-install-recommends chromium; } >/dev/null ||
      fail "apt could not install Chromium: install it, or set PUBGATE_TEST_CHROMIUM to its path"
  fi
  PUBGATE_TEST_CHROMIUM=$(command -v "${names[@]}" | sed -n 1p)
  export PUBGATE_TEST_CHROMIUM
}

find_minio() {
  PUBGATE_TEST_MINIO_BINARY=$(command -v minio || echo "$tools/minio/bin/minio")
  export PUBGATE_TEST_MINIO_BINARY
  [[ -x $PUBGATE_TEST_MINIO_BINARY ]] || conda_install "$tools/minio" "put minio on PATH" minio-server
}

# The container tests make their MinIO image of these two.
find_minio_and_its_client() {
  find_minio
  # An `mc` on PATH is as likely to be Midnight Commander.
  export PUBGATE_TEST_MC_BINARY=${PUBGATE_TEST_MC_BINARY:-$tools/mc/bin/mc}
  [[ -x $PUBGATE_TEST_MC_BINARY ]] ||
    conda_install "$tools/mc" "set PUBGATE_TEST_MC_BINARY to MinIO's client" minio-client
}

# Helm, kubectl, the API server and etcd, in one folder.
find_kubernetes() {
  export PUBGATE_TEST_KUBERNETES=${PUBGATE_TEST_KUBERNETES:-$tools/kubernetes/bin}
  [[ -x $PUBGATE_TEST_KUBERNETES/kube-apiserver ]] ||
    conda_install "$tools/kubernetes" "set PUBGATE_TEST_KUBERNETES to a folder with helm, kubectl, kube-apiserver and etcd" \
      kubernetes-helm=4.2 kubernetes-client=1.34 kubernetes-server=1.34 etcd
}

# The package is only unpacked, because installing it would start a server.
find_promtool() {
  export PUBGATE_TEST_PROMTOOL=${PUBGATE_TEST_PROMTOOL:-$(command -v promtool || echo "$tools/promtool/usr/bin/promtool")}
  [[ ! -x $PUBGATE_TEST_PROMTOOL ]] || return 0
  have apt-get || fail "put promtool on PATH"
  say "unpacking promtool into $tools/promtool"
  local apt=(-qq -o "Dir::State::Lists=$scratch/apt" -o "Dir::Cache=$scratch/apt")
  mkdir -p "$scratch/apt/partial"
  (cd "$scratch/apt" && apt-get "${apt[@]}" update && { apt-get "${apt[@]}" download promtool || apt-get "${apt[@]}" download prometheus; }) \
    >"$scratch/apt.log" 2>&1 || fail "apt could not download promtool, so put it on PATH: $(tail -1 "$scratch/apt.log")"
  dpkg-deb --extract "$scratch"/apt/prom*.deb "$tools/promtool"
}

start_minio() {
  [[ -z ${PUBGATE_TEST_MINIO_ENDPOINT:-} ]] || return 0
  find_minio
  local port
  port=$("$PUBGATE_TEST_PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  export PUBGATE_TEST_MINIO_ENDPOINT=http://127.0.0.1:$port
  export PUBGATE_TEST_MINIO_KEY=testkey PUBGATE_TEST_MINIO_SECRET=testsecret$RANDOM$RANDOM
  MINIO_UPDATE=off MINIO_BROWSER=off \
    MINIO_ROOT_USER=$PUBGATE_TEST_MINIO_KEY MINIO_ROOT_PASSWORD=$PUBGATE_TEST_MINIO_SECRET \
    "$PUBGATE_TEST_MINIO_BINARY" server "$scratch/minio" --certs-dir "$scratch/certs" \
    --address "127.0.0.1:$port" >"$scratch/minio.log" 2>&1 &
  started+=($!)
  for _ in {1..300}; do
    curl --silent --fail --noproxy '*' "$PUBGATE_TEST_MINIO_ENDPOINT/minio/health/cluster" && return
    kill -0 $! 2>/dev/null || break
    sleep 0.2
  done
  cat "$scratch/minio.log" >&2
  fail "MinIO did not start"
}

# The package is tested as it is installed from its wheel, against the real binary.
test_python() {
  local binary
  find_minio
  find_kubernetes
  find_promtool
  cargo build --workspace --bins --examples
  binary=$(realpath "${CARGO_TARGET_DIR:-target}/debug/pubgate")
  "$PUBGATE_TEST_PYTHON" -m pip install --quiet --no-deps --target "$scratch/site" ./client/python
  PYTHONPATH=$scratch/site "$PUBGATE_TEST_PYTHON" tests/releases/interfaces.py "$binary"
  for folder in client/python tests/python; do
    # Status 5 means that a filter chose no test of this folder.
    PUBGATE_TEST_BINARY=$binary PYTHONPATH=$scratch/site \
      "$PUBGATE_TEST_PYTHON" -m pytest --quiet --basetemp "$scratch/pytest" "$folder" "$@" || [[ $? == 5 && $# != 0 ]]
  done
}

have curl || fail "install curl"
mkdir -p "$tools"
find_python
find_chromium
start_minio

if [[ ${1:-} == python ]]; then
  test_python "${@:2}"
  exit
fi
[[ $# != 0 || -n ${PUBGATE_TEST_PACKAGE:-} ]] || test_python

if [[ -z ${PUBGATE_TEST_STORE:-} ]]; then
  skip+=(--skip own_bucket)
fi
if ! docker info >/dev/null 2>&1; then
  say "there is no Docker engine, so the container tests are skipped"
  skip+=(--skip containers::)
elif [[ $(uname) != Linux ]] || ! { docker compose version || docker-compose version; } >/dev/null 2>&1; then
  say "the container tests need Linux and Docker Compose, so they are skipped"
  skip+=(--skip containers::)
else
  find_minio_and_its_client
fi

packages=(--workspace)
[[ -z ${PUBGATE_TEST_PACKAGE:-} ]] || packages=(--package "$PUBGATE_TEST_PACKAGE")
cargo test "${packages[@]}" --tests --no-fail-fast -- --ignored ${skip[@]+"${skip[@]}"} "$@"
