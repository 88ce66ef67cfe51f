# Shared by the set-up scripts, each of which does nothing when its tools are already there.
set -euo pipefail

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=${SEALGATE_TEST_TOOLS:-$repository/target/tools}
mkdir -p "$tools"

# need PROGRAM PACKAGE: installs a Debian package unless the program is on PATH.
need() {
  command -v "$1" >/dev/null && return
  local root=()
  [ "$(id -u)" = 0 ] || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2"
}

# python_tools NAME REQUIREMENT...: a virtualenv in $tools/NAME.
python_tools() {
  local folder=$tools/$1
  shift
  [ "$(cat "$folder/.installed" 2>/dev/null)" = "$*" ] && return
  python3 -m venv "$folder"
  "$folder/bin/pip" install -q "$@"
  echo "$*" >"$folder/.installed"
}

# conda_tools NAME PACKAGE...: conda-forge programs in $tools/NAME.
conda_tools() {
  local folder=$tools/$1
  shift
  [ "$(cat "$folder/.installed" 2>/dev/null)" = "$*" ] && return
  command -v micromamba >/dev/null || { echo "install micromamba, which fetches: $*" >&2; return 1; }
  micromamba create -y -q -p "$folder" -c conda-forge "$@"
  echo "$*" >"$folder/.installed"
}

# node_tools NAME PACKAGE...: npm packages in $tools/NAME/node_modules.
node_tools() {
  local folder=$tools/$1
  shift
  [ "$(cat "$folder/.installed" 2>/dev/null)" = "$*" ] && return
  need npm npm
  mkdir -p "$folder"
  npm install --prefix "$folder" --loglevel error --no-audit --no-fund "$@"
  echo "$*" >"$folder/.installed"
}
