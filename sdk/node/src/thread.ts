// The program of the thread that keepers run on. The build makes one string of it, which no bundler can lose or change.

import type { AgentOptions } from 'node:https';
import { type MessagePort, parentPort } from 'node:worker_threads';
import { Api } from './api.js';
import type { Connection } from './connection.js';
import { Keeper, type Order } from './keeper.js';
import { NodeRuntime, newAgent } from './runtime-node.js';
import { Tickets } from './tickets.js';

/** Asks for a keeper, which lasts until the port is closed. */
export interface Hire {
  port: MessagePort;
  connection: Connection;
  agent: AgentOptions;
  lease: number;
  cells: { polls: Tickets['cell']; starts: Tickets['cell'] };
}

parentPort?.on('message', ({ port, connection, agent: options, lease, cells }: Hire) => {
  const agent = newAgent(new URL(connection.url), options);
  const api = new Api(connection, new NodeRuntime(agent));
  const tickets = { polls: new Tickets(cells.polls), starts: new Tickets(cells.starts) };
  const keeper = new Keeper(api, lease, tickets, (notice) => port.postMessage(notice));
  port.on('message', (order: Order) => keeper.take(order));
  port.on('close', () => {
    keeper.close();
    agent.destroy();
  });
});
