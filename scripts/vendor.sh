#!/usr/bin/env bash
# Rebuilds the browser libraries from the npm packages that scripts/vendor pins, each beside its
# licences. Only this script needs Node. To change a version, edit scripts/vendor/package.json
# and run `npm install --package-lock-only` in that folder.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
served="$root/web/static/vendor"
tested="$root/tests/browser/vendor"
scratch="$(mktemp -d)"
trap 'rm -r "$scratch"' EXIT
cp -R "$root/scripts/vendor/." "$scratch"
cd "$scratch"
npm ci --silent

npx esbuild "codemirror.js" --bundle --minify --format=esm --legal-comments=none --log-level=warning \
  --metafile=inputs.json --outfile="$served/codemirror.js"
for package in $(grep -oE 'node_modules/(@[^/]+/)?[^/]+' inputs.json | sort -u); do
  printf '== %s ==\n\n%s\n\n' "${package#node_modules/}" "$(cat "$package"/LICENSE*)"
done > "$served/codemirror.LICENSE"

install -m 644 node_modules/htmx.org/dist/htmx.esm.min.js "$served/htmx.js"
install -m 644 node_modules/htmx.org/LICENSE "$served/htmx.LICENSE"
install -m 644 node_modules/axe-core/axe.min.js "$tested/axe.js"
cat node_modules/axe-core/LICENSE* > "$tested/axe.LICENSE"
