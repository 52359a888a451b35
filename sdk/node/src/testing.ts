export { type Outcome, type RunOptions, runHandler } from './run-handler.js';
export { type ServerOptions, startServer, type TestServer } from './test-server.js';
