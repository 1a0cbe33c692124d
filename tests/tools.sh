# shellcheck shell=bash
# Sourced by the scripts that install tools for tests and checks.

# shellcheck disable=SC2034
tools=${PUBGATE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/pubgate/test-tools}

say() { echo "$0: $*" >&2; }
fail() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# conda_install FOLDER ALTERNATIVE PACKAGE...
conda_install() {
  local folder=$1 alternative=$2
  shift 2
  have micromamba || fail "cannot install $*: install micromamba (https://mamba.readthedocs.io), or $alternative"
  say "installing $* into $folder"
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
}
