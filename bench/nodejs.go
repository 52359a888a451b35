package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

// nodeOrder is the Order of node/main.ts.
type nodeOrder struct {
	System  string `json:"system"`
	Address string `json:"address"`
	Token   string `json:"token"`
	Queue   string `json:"queue"`
	Delayed int    `json:"delayed"`

	Producers int   `json:"producers"`
	PerCall   int   `json:"perCall"`
	Rate      int   `json:"rate"`
	Backlog   int   `json:"backlog"`
	WarmUp    int64 `json:"warmUp"`
	Window    int64 `json:"window"`
	Crowd     int   `json:"crowd"`
	Revoked   bool  `json:"revoked"`
}

func (w workload) order(system, address string) nodeOrder {
	return nodeOrder{
		System: system, Address: address,
		Producers: w.Producers, PerCall: w.PerCall, Rate: w.Rate, Backlog: backlog,
		WarmUp: warmUp(w.Window).Milliseconds(), Window: w.Window.Milliseconds(), Crowd: w.Crowd, Revoked: w.Revoked,
	}
}

// inNode runs producers and a worker in one Node.js process, and returns the figure that it prints.
func inNode(ctx context.Context, order nodeOrder) (float64, error) {
	order.Token, order.Queue = token, queueName
	text, err := json.Marshal(order)
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, "node", "node/dist/main.js", string(text))
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("the Node.js client: %w", err)
	}
	return strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
}

func (b *bench) reknockFromNode(w workload) trial {
	return cleanly(func(ctx context.Context, c *cleanup) (float64, error) {
		n, err := b.startReknock(ctx, c, stock{})
		if err != nil {
			return 0, err
		}
		return inNode(ctx, w.order("reknock", n.address()))
	})
}

func (b *bench) bullMQ(w workload) trial {
	return cleanly(func(ctx context.Context, c *cleanup) (float64, error) {
		redis, err := b.startRedis(c)
		if err != nil {
			return 0, err
		}
		return inNode(ctx, w.order("bullmq", redis.address()))
	})
}

// pgBoss takes only a workload with a Crowd.
func (b *bench) pgBoss(w workload) trial {
	return cleanly(func(ctx context.Context, c *cleanup) (float64, error) {
		url, err := b.startPostgres(ctx, c)
		if err != nil {
			return 0, err
		}
		b.versions["pg-boss"] = versionFrom("node", "--print", "require('./node/package.json').dependencies['pg-boss']")
		return inNode(ctx, w.order("pg-boss", url))
	})
}

// startRedis starts one that flushes before it answers, and takes no snapshots besides.
func (b *bench) startRedis(c *cleanup) (*process, error) {
	program, err := sandbox.Redis.Find()
	if err != nil {
		return nil, err
	}
	p, err := newProcess(c)
	if err != nil {
		return nil, err
	}
	b.versions["Redis"], b.versions["Node.js"] = versionFrom(program, "--version"), versionFrom("node", "--version")
	b.versions["BullMQ"] = versionFrom("node", "--print", "require('bullmq/package.json').version")
	command := []string{program, "--bind", "127.0.0.1", "--port", strconv.Itoa(p.port), "--appendonly", "yes", "--appendfsync", "always", "--save", ""}
	return p, p.start("Redis", command, "KILL", func(context.Context) error {
		conn, err := net.Dial("tcp", p.address())
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
