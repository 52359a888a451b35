#!/bin/sh
# Makes one string of src/thread.ts and all that it imports.
set -eu
source=$(esbuild src/thread.ts --bundle --platform=node --target=node20 --minify-whitespace --log-level=warning)
printf %s "$source" | node --print '`export const threadSource: string = ${JSON.stringify(fs.readFileSync(0, "utf8"))};`' >src/generated/thread-source.ts
