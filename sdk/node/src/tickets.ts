// A worker whose event loop is blocked holds work that it cannot start: the answer to a poll that is out, and the leases
// that wait for their turn. Its keeper hands those back for other workers to take. The block may end at that very moment,
// so both sides decide in memory that they share: each poll and each lease has a ticket, which only one of them can get.

/** Numbered from 1, and decided in that order. The cell has the number of the last one that was. */
export class Tickets {
  #issued = 0;

  constructor(readonly cell = new BigInt64Array(new SharedArrayBuffer(8))) {}

  issue(): number {
    return ++this.#issued;
  }

  /** For the worker. Reports whether the ticket was still to be had. */
  use(ticket: number): boolean {
    return this.#advance(ticket - 1, ticket);
  }

  /** For the keeper. Takes all that are left up to this one, and returns the first of those. That is above it if there are none. */
  seize(last: number): number {
    for (;;) {
      const decided = Number(Atomics.load(this.cell, 0));
      if (decided >= last || this.#advance(decided, last)) return decided + 1;
    }
  }

  #advance(from: number, to: number): boolean {
    return Atomics.compareExchange(this.cell, 0, BigInt(from), BigInt(to)) === BigInt(from);
  }
}

export interface SharedTickets {
  polls: Tickets;
  starts: Tickets;
}
