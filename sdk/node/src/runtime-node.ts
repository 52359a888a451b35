import { AsyncResource } from 'node:async_hooks';
import * as http from 'node:http';
import * as https from 'node:https';
import { onAbort, type Signal } from './abort.js';
import { networkFailure } from './network.js';
import type { HttpReply, HttpRequest, Runtime } from './runtime.js';
import { causes } from './thrown.js';

/** It hangs up on an idle connection before the server would, which could cross a request. */
const ownAgent: https.AgentOptions = { keepAlive: true, timeout: 60_000 };

const protocolOf = (server: URL) => (server.protocol === 'https:' ? https : http);

export const newAgent = (server: URL, options = ownAgent): http.Agent => new (protocolOf(server).Agent)(options);

/** Returns what `newAgent` needs to make the same agent in another thread, unless its class or a function is a part of it. */
export function optionsOf(agent: http.Agent): https.AgentOptions | undefined {
  try {
    const isPlain = agent.constructor === http.Agent || agent.constructor === https.Agent;
    const { options } = agent as https.Agent;
    const isPatched = Object.values(agent).some((member) => typeof member === 'function');
    return isPlain && !isPatched && !options.secureContext ? structuredClone(options) : undefined;
  } catch {
    return undefined;
  }
}

/** It has `node:http` make the requests. `fetch` would cost several times as much for each. */
export class NodeRuntime implements Runtime {
  readonly sharesRequests = true;
  readonly byteLength = Buffer.byteLength;

  constructor(private readonly agent: http.Agent) {}

  exchange(server: URL, { body, ...head }: HttpRequest, signal: Signal): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      const request = protocolOf(server).request(server, { ...head, agent: this.agent }, (response) => {
        const { statusCode: status = 0, headers } = response;
        const chunks: Buffer[] = [];
        response.on('data', (chunk: Buffer) => chunks.push(chunk));
        response.on('end', () => resolve({ status, headers, text: Buffer.concat(chunks).toString() }));
        response.on('error', reject);
      });
      const unlisten = onAbort(signal, () => request.destroy(new Error('the request was called off')));
      request.on('error', reject).on('close', unlisten).end(body);
    });
  }

  mayResend(error: unknown, repeatable: boolean): boolean {
    const failure = networkFailure(causes(error));
    return failure !== undefined && failure.class !== 'tls' && (repeatable || !failure.maybeSent);
  }

  /**
   * Behind all microtasks, since as one of them it would go with the first few of a poll's acks. A tick later still, so that the
   * next poll leaves first, and the server works on that while the batch is built. And outside any caller's async context, or
   * instrumentation would put all events of a batch into that one's trace.
   */
  deferred(action: () => void): () => void {
    const bound = AsyncResource.bind(action);
    return () => void new Promise(process.nextTick).then(() => process.nextTick(bound));
  }
}
