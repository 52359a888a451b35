package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

// startPostgres starts one with its default settings.
func (b *bench) startPostgres(ctx context.Context, c *cleanup) (url string, _ error) {
	server, err := storetest.Scratch()
	if err != nil {
		return "", err
	}
	c.add(func() { server.Stop(); server.Remove() })
	conn, err := pgx.Connect(ctx, server.URL())
	if err != nil {
		return "", err
	}
	b.versions["PostgreSQL"] = versionIn(conn.PgConn().ParameterStatus("server_version"))
	return server.URL(), conn.Close(ctx)
}

type riverJob struct{ json.RawMessage }

func (riverJob) Kind() string { return queueName }

type riverClient struct {
	*river.Client[pgx.Tx]
	pool   *pgxpool.Pool
	handle func([]byte)
}

// openRiver tunes it: with its defaults it fetches too seldom to pass about 1,000 jobs a second.
func (b *bench) openRiver(w workload) opener {
	cooldown := 20 * time.Millisecond
	if w.Rate > 0 {
		cooldown = time.Millisecond
	}
	return func(ctx context.Context, c *cleanup) (queue, error) {
		url, err := b.startPostgres(ctx, c)
		if err != nil {
			return nil, err
		}
		r := &riverClient{}
		if r.pool, err = pgxpool.New(ctx, url+"&pool_max_conns=80"); err != nil {
			return nil, err
		}
		c.add(r.pool.Close)
		b.versions["River"] = moduleVersion("github.com/riverqueue/river")
		return r, r.setUp(ctx, cooldown)
	}
}

func (r *riverClient) setUp(ctx context.Context, cooldown time.Duration) error {
	driver, quiet := riverpgxv5.New(r.pool), slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[riverJob]) error {
		r.handle(job.Args.RawMessage)
		return nil
	}))
	r.Client, err = river.NewClient(driver, &river.Config{
		FetchCooldown: cooldown, FetchPollInterval: 20 * time.Millisecond, Workers: workers, Logger: quiet,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 5000}},
	})
	return err
}

func (r *riverClient) publish(ctx context.Context, _ int, payloads [][]byte) (err error) {
	if len(payloads) == 1 {
		_, err = r.Insert(ctx, riverJob{payloads[0]}, nil)
		return err
	}
	jobs := make([]river.InsertManyParams, len(payloads))
	for i, payload := range payloads {
		jobs[i].Args = riverJob{payload}
	}
	_, err = r.InsertManyFast(ctx, jobs)
	return err
}

func (r *riverClient) work(ctx context.Context, handle func([]byte)) error {
	r.handle = handle
	if err := r.Start(ctx); err != nil {
		return err
	}
	<-r.Stopped()
	return nil
}

func (r *riverClient) completed(ctx context.Context) (n int, err error) {
	err = r.pool.QueryRow(ctx, `SELECT count(*) FROM river_job WHERE state = 'completed'`).Scan(&n)
	return n, err
}
