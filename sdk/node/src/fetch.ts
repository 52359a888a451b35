// The SDK for runtimes that have `fetch` and nothing of Node.js, such as Cloudflare Workers. It does all but work.

import { Api } from './api.js';
import { Client } from './client.js';
import { type ConnectionOptions, connectionOf, connectionOptions } from './connection.js';
import type { Contract } from './contract.js';
import { refuseUnknown } from './options.js';
import { fetchRuntime } from './runtime-fetch.js';
import { type TypedClient, typedClient } from './typed-client.js';

export * from './common.js';
export { verifyWebhook } from './webhook-fetch.js';
export type { ConnectionOptions as ReknockOptions, TypedClient as Typed };

/** A client of one Reknock server. Publishes that are made in one go, as under `Promise.all`, travel together. */
export class Reknock extends Client {
  constructor(options: ConnectionOptions = {}) {
    refuseUnknown(options, connectionOptions);
    super(new Api(connectionOf(options), fetchRuntime));
  }

  /** Returns this client with the types of a contract, whose schemas it also holds payloads against. */
  typed<C extends Contract>(contract: C): TypedClient<C> {
    return typedClient(this, contract);
  }
}
