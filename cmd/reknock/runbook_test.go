package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reknock/reknock/client"
)

// incident leaves queue sms as the runbook finds it, with 120 dead of three causes.
func incident(ts *testscript.TestScript, _ bool, _ []string) {
	token := strings.TrimSpace(ts.ReadFile("token"))
	ctx, c := context.Background(), client.New(ts.Getenv("REKNOCK_URL"), token)
	events := make([]client.Event, 120)
	for i := range events {
		shipment := fmt.Sprint("shipment:", i+1)
		events[i] = client.Event{ID: shipment + ":v1", Entity: shipment, Topic: "shipment.updated", Payload: fmt.Appendf(nil, `{"to":"555-%d"}`, i+1)}
	}
	_, err := c.PublishBatch(ctx, events)
	ts.Check(err)
	for _, queue := range []string{"email", "sms"} {
		leases, err := c.Consume(ctx, client.ConsumeRequest{Queue: queue, Max: len(events)})
		ts.Check(err)
		outcomes := make([]client.Settlement, len(leases))
		for i, lease := range leases {
			outcomes[i] = outcomeInIncident(i, lease)
		}
		_, err = c.SettleBatch(ctx, outcomes)
		ts.Check(err)
	}
}

func outcomeInIncident(i int, lease client.Lease) client.Settlement {
	switch {
	case lease.Queue == "email":
		return client.Ack{Receipt: lease.Receipt}
	case i < 6:
		return client.Nack{Receipt: lease.Receipt, Class: "http_503", Error: "the gateway is in maintenance"}
	case i < 96:
		return client.Nack{Receipt: lease.Receipt, Class: "http_503", Error: fmt.Sprintf("request req_%d: no healthy upstream", 4000+i)}
	case i < 118:
		return client.Nack{Receipt: lease.Receipt, Kind: client.Permanent, Class: "invalid_phone", Error: fmt.Sprintf("error %d: not a number", 21211+i%2)}
	}
	return client.Nack{Receipt: lease.Receipt, Class: "timeout", Error: "no answer in 15s", MaybeSent: true}
}

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n\\$ (.*?)```")
	// varying is times, progress bars, and the answer that a terminal would echo.
	varying = regexp.MustCompile(`(?m)\d{4}-\S+Z|\b(now|(\d+[dhms])+ ago)\b|^\[[#+.]+\].*$|\] y$|\] $`)
)

// follow runs each command of a page's console blocks, answers yes to it, and compares what it prints.
func follow(ts *testscript.TestScript, _ bool, args []string) {
	page, err := os.ReadFile("../../docs/" + args[0])
	ts.Check(err)
	gist := func(text string) string { return strings.Join(strings.Fields(varying.ReplaceAllString(text, "")), " ") }
	for _, block := range consoleBlock.FindAllStringSubmatch(string(page), -1) {
		for step := range strings.SplitSeq(block[1], "\n$ ") {
			line, want, _ := strings.Cut(step, "\n")
			cmd := exec.Command("sh", "-c", line)
			env := ts.Value(scriptKey{}).(*script).env
			cmd.Dir, cmd.Stdin = env.WorkDir, strings.NewReader("y\n")
			cmd.Env = append(slices.Clone(env.Vars), "REKNOCK_URL="+ts.Getenv("REKNOCK_URL"), "REKNOCK_TOKEN="+ts.Getenv("REKNOCK_TOKEN"))
			if got, err := cmd.CombinedOutput(); err != nil || gist(string(got)) != gist(want) {
				ts.Fatalf("$ %s\n%s(%v)\nThe page has:\n%s", line, got, err, want)
			}
		}
	}
}
