#!/bin/sh
# Builds the package twice: bundlers that emit ESM cannot take a CommonJS one that requires node: modules.
set -eu
rm -rf dist
sh scripts/bundle-thread.sh
tsc
tsc --module commonjs --moduleResolution node10 --outDir dist/cjs --noCheck
echo '{"type":"commonjs"}' >dist/cjs/package.json
cp ../../LICENSE .
