#!/usr/bin/env bash
# Packs a release: pack.sh BINARY TARGET FOLDER. install.sh reads what this writes.
set -euo pipefail
binary=$1 name=tollscope-$2.tar.gz folder=$3
root=$(dirname "$0")/..
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cp "$binary" "$stage/tollscope"
cp "$root"/{README.md,LICENSE-APACHE,LICENSE-MIT} "$stage"
"$stage/tollscope" man --out "$stage/man"
mkdir "$stage/completions"
for shell in bash zsh fish; do
  "$stage/tollscope" completions "$shell" >"$stage/completions/tollscope.$shell"
done

mkdir -p "$folder"
tar -czf "$folder/$name" -C "$stage" .
cd "$folder"
openssl dgst -sha256 -r "$name" >"$name.sha256"
