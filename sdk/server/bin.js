#!/usr/bin/env node
// Runs the server's program as if it were this one: with the same streams, signals and exit code.

const { spawn } = require('node:child_process');
const { constants } = require('node:os');
const { program } = require('./index.js');

/** @param {unknown} error */
function fail(error) {
  console.error(`reknock: ${error instanceof Error ? error.message : error}`);
  process.exit(1);
}

try {
  const env = { ...process.env, REKNOCK_LAUNCHED: '1' }; // so that it takes a signal which arrives twice for one
  const child = spawn(program(), process.argv.slice(2), { stdio: 'inherit', env }).on('error', fail);
  // On Windows the console gives Ctrl-C to the child itself, and kill would end that at once.
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP']))
    process.on(signal, () => process.platform === 'win32' || child.kill(signal));
  child.on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
} catch (error) {
  fail(error);
}
