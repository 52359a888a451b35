import type { Filter } from './api.js';
import { type BulkCorrection, type Corrected, correctDead, type Rewrite } from './correct.js';
import { camelCase } from './errors.js';
import { shapes } from './generated/shapes.js';
import type * as T from './generated/types.js';
import { Calls, type List } from './operator.js';
import { refuseGaps } from './options.js';

/** Picks dead deliveries. Its fields are joined by AND. */
export type Selector = Filter<'dlq/groups'>;

const selecting = Object.keys(shapes.Selector ?? {}).map(camelCase);

/** Only an object in the first place means all queues. A name that happens to be undefined is refused. */
const isAcross = (first: unknown): first is object => typeof first === 'object' && first !== null;

export class Dlq extends Calls {
  /** The dead deliveries of the selector's `queues`, or else of all, newest first. */
  list(selector: Filter<'dlq/list'>): List<T.Delivery>;
  /** Those of one queue. */
  list(queue: string, selector?: Filter<'queue/dlq/list'>): List<T.Delivery>;
  list(first: string | Selector, selector: Selector = {}): List<T.Delivery> {
    return isAcross(first) ? this.api.list('dlq/list', first) : this.api.list('queue/dlq/list', selector, first);
  }
  /** The dead of all queues by cause, the largest first. A group's `errorGroup` selects it. */
  groups(selector: Selector): List<T.ErrorGroup>;
  /** Those of one queue, by class. */
  groups(queue: string, selector?: Selector): List<T.Group>;
  groups(first: string | Selector, selector: Selector = {}): List<T.ErrorGroup | T.Group> {
    return isAcross(first)
      ? this.api.list<'dlq/groups'>('dlq/groups', first)
      : this.api.list<'queue/dlq/groups'>('queue/dlq/groups', selector, first);
  }
  /** Releases dead deliveries of any queues, or with `dryRun` plans to. With an `id` it is safe to repeat. */
  redrive(request: T.RedriveRequest): Promise<T.Redrive>;
  redrive(queue: string, request: T.RedriveRequest): Promise<T.Redrive>;
  async redrive(first: string | T.RedriveRequest, second?: T.RedriveRequest): Promise<T.Redrive> {
    const request = (isAcross(first) ? first : second) as T.RedriveRequest;
    refuseGaps(request, selecting);
    const repeatable = Boolean(request.id);
    return isAcross(first)
      ? this.api.call('dlq/redrive', request, { repeatable })
      : this.api.call('queue/dlq/redrive', request, { name: first, repeatable });
  }
  /** Gives up on dead deliveries of any queues. */
  dismiss(request: T.DismissRequest): Promise<T.Dismissed>;
  dismiss(queue: string, request: T.DismissRequest): Promise<T.Dismissed>;
  async dismiss(first: string | T.DismissRequest, second?: T.DismissRequest): Promise<T.Dismissed> {
    const request = (isAcross(first) ? first : second) as T.DismissRequest;
    refuseGaps(request, selecting);
    return isAcross(first) ? this.api.call('dlq/dismiss', request) : this.api.call('queue/dlq/dismiss', request, { name: first });
  }
  /**
   * Gives each dead delivery that matches the payload which `rewrite` returns. One that it throws for is left alone, and so is one
   * that someone changes meanwhile. None gets a correction with the same `id` twice, so it is safe to run again. They stay dead.
   */
  async correct<P = unknown>(request: BulkCorrection, rewrite: Rewrite<P>): Promise<Corrected> {
    refuseGaps(request, selecting);
    return correctDead(this.api, request, rewrite as Rewrite);
  }
  /** Moves messages from a dead-letter queue of the broker that the queue pushes to. Call it again while it says `more`. */
  adopt(queue: string, request: T.AdoptRequest): Promise<T.Adopted> {
    return this.api.call('queue/dlq/adopt', request, { name: queue });
  }
  /** Makes dead deliveries of work that has failed elsewhere. The results are in the order of the items. */
  async import(queue: string, request: T.ImportRequest): Promise<T.Imported[]> {
    return (await this.api.call('queue/dlq/import', request, { name: queue, repeatable: true })).items;
  }
}
