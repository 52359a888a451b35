/** An item's place. It may be given only to the bag that has made it. */
export class Entry<T> {
  previous?: Entry<T>;
  next?: Entry<T>;

  constructor(readonly item: T) {}
}

/**
 * A set for items that come and go by the thousand. Each time that a `Set` tidies up, it leaves a table behind that
 * holds its items and the next table. So V8 takes those items for long-lived, and collecting them takes far longer.
 */
export class Bag<T> {
  size = 0;
  /** Both the start and the end of a ring. */
  readonly #end = new Entry(undefined as T);

  constructor() {
    this.#end.previous = this.#end;
    this.#end.next = this.#end;
  }

  add(item: T): Entry<T> {
    const previous = this.#end.previous as Entry<T>;
    const entry = new Entry(item);
    entry.previous = previous;
    entry.next = this.#end;
    previous.next = entry;
    this.#end.previous = entry;
    this.size++;
    return entry;
  }

  has(entry: Entry<T> | undefined): boolean {
    return entry?.next !== undefined;
  }

  /** Reports whether the entry was still there. */
  delete(entry: Entry<T> | undefined): boolean {
    if (!entry?.previous || !entry.next) return false;
    entry.previous.next = entry.next;
    entry.next.previous = entry.previous;
    entry.previous = undefined;
    entry.next = undefined;
    this.size--;
    return true;
  }

  /** In the order in which they were added. Those that are added or deleted meanwhile are left out. */
  *[Symbol.iterator](): Generator<T, void, undefined> {
    const entries: Entry<T>[] = [];
    for (let entry = this.#end.next; entry && entry !== this.#end; entry = entry.next) entries.push(entry);
    for (const entry of entries) if (this.has(entry)) yield entry.item;
  }
}
