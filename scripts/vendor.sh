#!/usr/bin/env bash
# Rebuilds web/static/vendor from pinned npm packages. Only this script needs Node.
set -euo pipefail
vendor="$(cd "$(dirname "$0")/.." && pwd)/web/static/vendor"
scratch="$(mktemp -d)"
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

archive="$(npm pack --silent htmx.org@4.0.2)"
echo "4364721f369c5addcd305bb74f3ae48147e688cdcb02b004e0f9289abce5d1ae  $archive" | shasum --algorithm 256 --check --quiet
tar -xzf "$archive"
install -m 644 package/dist/htmx.esm.min.js "$vendor/htmx.js"
install -m 644 package/LICENSE "$vendor/htmx.LICENSE"
