import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  GetQueueUrlCommand,
  QueueDoesNotExist,
  SendMessageBatchCommand,
  SendMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { Consumer } from 'sqs-consumer';
import { project, sdk } from './project.js';
import { eventually, rig } from './rig.js';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
const page = await readFile(new URL('../../../docs/sqs.md', import.meta.url), 'utf8');
const block = (info) => page.split(`\`\`\`${info}\n`)[1].split('```')[0];
const example = (name) => block(`js ${name}`);

function consume(t, options) {
  const consumer = Consumer.create({ waitTimeSeconds: 1, messageAttributeNames: ['All'], ...options });
  const stop = async () => {
    if (!consumer.status.isRunning) return;
    const stopped = once(consumer, 'stopped');
    consumer.stop({ abort: true });
    await stopped;
  };
  consumer.on('error', (error) => t.diagnostic(error.message));
  consumer.start();
  t.after(stop);
  return { stop };
}

function connect({ url, token }, options) {
  const credentials = { accessKeyId: 'any', secretAccessKey: 'any', sessionToken: token };
  return new SQSClient({ endpoint: url, region: 'eu-west-1', credentials, ...options });
}

test('the page on SQS: a consumer fails, one message is redriven, and a native worker takes over', async (t) => {
  const { server, rk } = await rig(t);
  const { cwd, write, run } = await project(t, sdk, '@aws-sdk/client-sqs');
  const shipping = 'export const shipped = [];\nconst ship = (...job) => shipped.push(job);\n';
  await write({ 'setup.js': example('connect') + example('create'), 'worker.js': shipping + example('worker') });
  Object.assign(process.env, { REKNOCK_URL: server.url, REKNOCK_TOKEN: server.token });
  const { sqs, QueueUrl } = await import(join(cwd, 'setup.js'));
  const counts = async () => (await rk.queues.get('orders')).counts;

  const MessageAttributes = { locale: { DataType: 'String', StringValue: 'fi' } };
  const Entries = ['{"order":1}', 'poison é', '{"order":"bad"}'].map((MessageBody, i) => ({
    Id: `m${i}`,
    MessageBody,
    MessageAttributes,
  }));
  const { Successful } = await sqs.send(new SendMessageBatchCommand({ QueueUrl, Entries }));
  const handleMessage = async (message) => {
    if (JSON.parse(message.Body).order !== 1) throw new Error('no such order');
    return message;
  };
  const { stop } = consume(t, { sqs, queueUrl: QueueUrl, handleMessage, terminateVisibilityTimeout: true });
  await eventually(async () => (await counts()).dead === 2);
  await stop();
  const [dead] = (await rk.events.get(Successful[1].MessageId)).deliveries;
  assert.deepEqual([dead.state, dead.class, dead.attempts], ['dead', 'not_deleted', 3]);

  const commands = block('sh').replaceAll('reknock ', '"$BIN" ').replaceAll('MESSAGE_ID', Successful[1].MessageId);
  const shown = await run('sh', ['-ec', commands], {
    BIN: process.env.REKNOCK_BIN,
    REKNOCK_URL: server.url,
    REKNOCK_TOKEN: server.token,
  });
  assert.match(shown, /An SQS consumer names no cause/);

  const { worker, shipped } = await import(join(cwd, 'worker.js'));
  await eventually(async () => (await counts()).delivered === 2).finally(() => worker.stop());
  assert.deepEqual([shipped, (await counts()).dead], [[[{ reknock_text: 'poison é' }, { locale: 'fi' }]], 1]);
});

test('the heartbeats of sqs-consumer keep a batch, and it then deletes that', async (t) => {
  const { server, rk, send, counts } = await rig(t);
  const sqs = connect(server);
  const ids = [await send(1), await send(2)];
  let hiddenUntil;
  const handleMessageBatch = async (messages) => {
    const leaseEnd = async () => (await rk.deliveries.get(ids[1])).why.until;
    hiddenUntil = await leaseEnd();
    await eventually(async () => (await leaseEnd()) > hiddenUntil);
    return messages;
  };
  consume(t, {
    sqs,
    queueUrl: `${server.url}/123456789012/q`,
    batchSize: 10,
    visibilityTimeout: 60,
    heartbeatInterval: 1,
    handleMessageBatch,
  });
  await eventually(async () => (await counts()).delivered === 2);
  assert.equal((await rk.deliveries.get(ids[1])).attempts, 1);
});

test("AWS's SDK knows the errors by their classes, and retries a throttle", async (t) => {
  const { server, rk, send } = await rig(t, { maxBacklog: 1 });
  await assert.rejects(connect(server).send(new GetQueueUrlCommand({ QueueName: 'missing' })), QueueDoesNotExist);
  await send();
  const full = await connect(server, { maxAttempts: 2 })
    .send(new SendMessageCommand({ QueueUrl: `${server.url}/123456789012/q`, MessageBody: 'x' }))
    .catch((error) => error);
  assert.deepEqual([full.name, full.$metadata.attempts, (await rk.queues.get('q')).counts.pending], ['RequestThrottled', 2, 1]);
});
