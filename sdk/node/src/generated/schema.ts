// Generated from the server by "make generate". Do not edit.

/** The SQL that creates the tables of the outbox and of `onceInTx` in your own PostgreSQL. It is safe to run again. */
export const schema: string = `-- The tables that Reknock uses in your own PostgreSQL, version 13 or later.

-- Events that are published with your transactions. The server deletes each row once it has accepted it.
CREATE TABLE IF NOT EXISTS reknock_outbox (
    seq        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event      text NOT NULL, -- the JSON that event/publish takes
    default_id uuid NOT NULL DEFAULT gen_random_uuid(), -- for an event without an id
    created_at timestamptz NOT NULL DEFAULT now(),
    error      text -- why the server has set the row aside; set it to NULL for another try
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = off);
CREATE INDEX IF NOT EXISTS reknock_outbox_waiting ON reknock_outbox (seq) WHERE error IS NULL;
CREATE INDEX IF NOT EXISTS reknock_outbox_set_aside ON reknock_outbox (seq) WHERE error IS NOT NULL;

-- The keys of the writes that your workers have made. Reknock never removes a row.
CREATE TABLE IF NOT EXISTS reknock_once (
    queue      text,
    key        text,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (queue, key)
);
`;
