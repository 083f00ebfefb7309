# shellcheck shell=bash
# Installs the programs that .ci/run needs, and only those that are missing.

# The Debian package of each program.
declare -A PACKAGES=(
  [cc]=build-essential
  [chromium]=chromium
  [curl]=curl
  [faketime]=faketime
  [git]=git
  [nats-server]=nats-server
  [node]=nodejs
  [npm]=npm
  [nsd]=nsd
  [openssl]=openssl
  [promtool]=prometheus
  [python3]=python3
  [shellcheck]=shellcheck
  [unshare]=util-linux
)

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Debian has no package of it.
install_actionlint() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/tollscope-ci
  PATH=$PATH:$prefix/bin
  if command -v actionlint >/dev/null; then
    return
  elif command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge actionlint
  else
    command -v go >/dev/null || as_root apt-get install --yes --quiet golang-go
    GOBIN=$prefix/bin go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7
  fi
}

install_tools() {
  local program missing=()
  PATH=$PATH:/usr/sbin
  for program in "${!PACKAGES[@]}"; do
    command -v "$program" >/dev/null || missing+=("${PACKAGES[$program]}")
  done
  python3 -c "import ensurepip" 2>/dev/null || missing+=(python3-venv)
  if [ ${#missing[@]} -gt 0 ]; then
    as_root apt-get update --quiet
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends "${missing[@]}"
  fi

  install_actionlint

  PATH=$PATH:$HOME/.cargo/bin
  if ! command -v cargo >/dev/null; then
    curl --proto '=https' --silent --show-error --fail https://sh.rustup.rs | sh -s -- -y
  fi
  cargo fmt --version || rustup component add rustfmt
  cargo clippy --version || rustup component add clippy
}
