/** Where a worker tells of trouble. `console` is one, and so are the loggers of pino and winston. */
export interface Logger {
  warn(line: string): void;
  error(line: string): void;
}

type Fields = Record<string, string | number | undefined>;

/** The least time between two lines about trouble that goes on. */
const complaintGap = 30_000;

/** Writes lines in which ids and classes, which come from outside, stay text. */
export class Log {
  #writtenAt?: Map<string, number>;

  constructor(
    private readonly logger: Logger,
    private readonly fields: Fields,
    private readonly parent?: Log,
  ) {}

  with(fields: Fields): Log {
    return new Log(this.logger, fields, this);
  }

  #all(): Fields {
    return this.parent ? { ...this.parent.#all(), ...this.fields } : this.fields;
  }

  /** Warns, unless this log or one of its family has had that message lately. */
  seldom(message: string, fields: Fields = {}): void {
    if (this.#isDue(message)) this.write('warn', message, fields);
  }

  #isDue(message: string): boolean {
    if (this.parent) return this.parent.#isDue(message);
    this.#writtenAt ??= new Map();
    if (performance.now() - (this.#writtenAt.get(message) ?? -complaintGap) < complaintGap) return false;
    this.#writtenAt.set(message, performance.now());
    return true;
  }

  write(level: keyof Logger, message: string, fields: Fields = {}): void {
    const pairs = Object.entries({ ...this.#all(), ...fields }).filter(([, value]) => value !== undefined);
    try {
      this.logger[level](`reknock: ${message} ${pairs.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(' ')}`);
    } catch {
      // A broken logger must not cost an outcome, and nobody is left to tell.
    }
  }
}
