// Starts the one thread of this process when a worker needs it, and ends it once none has for a while.

import { Worker as Thread } from 'node:worker_threads';
import { threadSource } from './generated/thread-source.js';
import type { Hire } from './thread.js';

/** So that a process which handles one wake-up after another does not start a thread for each. */
const linger = 10_000;

let thread: Thread | undefined;
let ending: NodeJS.Timeout | undefined;
const users = new Set<(error: unknown) => void>();

/** Returns what to call once the keeper is no longer needed. It throws where threads are not allowed. */
export function hire(request: Hire, onFailure: (error: unknown) => void): () => void {
  thread ??= start();
  thread.postMessage(request, [request.port]);
  clearTimeout(ending);
  users.add(onFailure);
  return () => {
    if (users.delete(onFailure) && users.size === 0) ending = setTimeout(end, linger).unref();
  };
}

function start(): Thread {
  // Without the application's loaders and instrumentation, which would cost it seconds and megabytes.
  const { NODE_OPTIONS, ...env } = process.env;
  const started = new Thread(threadSource, { eval: true, execArgv: [], env, name: 'reknock' });
  started.unref();
  return started.on('error', (error) => {
    if (thread !== started) return;
    thread = undefined;
    for (const onFailure of users) onFailure(error);
    users.clear();
  });
}

function end(): void {
  void thread?.terminate();
  thread = undefined;
}
