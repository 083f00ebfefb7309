#!/usr/bin/env bash
# Prints the CPU time of two commits' cold builds, and keeps their binaries and timings.
# Usage: benches/build.sh OLD NEW [demo] [release]
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "$1" >&2
  exit 2
}

(($# >= 2)) || fail "Usage: benches/build.sh OLD NEW [demo] [release]"
commits=()
for name in "$1" "$2"; do
  commit=$(git rev-parse --short --verify --quiet "$name^{commit}") || fail "\"$name\" is not a commit."
  commits+=("$commit")
done
builds=("${@:3}")
((${#builds[@]} > 0)) || builds=(demo release)
declare -A COMMANDS=([demo]="run --locked --timings -- demo" [release]="build --locked --timings --release")
for build in "${builds[@]}"; do
  [[ -v COMMANDS[$build] ]] || fail "There is no build \"$build\". Choose demo or release."
done

kept=$PWD/target/build-bench
# Outside the checkout, since Cargo also reads the settings of every folder above a build.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset CARGO_TARGET_DIR CARGO_INCREMENTAL RUSTC_WRAPPER
TIMEFORMAT='%U %S %R'

# Prints the user, system and wall seconds of one build, from a fresh copy of the commit.
measure() (
  local commit=$1 build=$2 arguments
  read -ra arguments <<<"${COMMANDS[$build]}"
  mkdir -p "$scratch/copy" "$kept/$commit-$build"
  git archive "$commit" | tar -x -C "$scratch/copy"
  cd "$scratch/copy"
  cargo fetch --quiet --locked
  if ! { time cargo "${arguments[@]}" </dev/null >"$scratch/log" 2>&1; } 2>"$scratch/time"; then
    fail "$(tail "$scratch/log")"
  fi
  cp target/*/tollscope target/cargo-timings/cargo-timing.html "$kept/$commit-$build"
  rm -rf "$scratch/copy"
  cat "$scratch/time"
)

shopt -s inherit_errexit
for build in "${builds[@]}"; do
  old=$(measure "${commits[0]}" "$build")
  new=$(measure "${commits[1]}" "$build")
  awk -v build="$build" -v old="${commits[0]}" -v new="${commits[1]}" '{
    printf "%s: %s %.0f s of CPU (%.0f s wall), %s %.0f s (%.0f s), ratio %.2f\n",
      build, old, $1 + $2, $3, new, $4 + $5, $6, ($4 + $5) / ($1 + $2)
  }' <<<"$old $new"
done
echo "The binaries and Cargo's timings are in $kept."
