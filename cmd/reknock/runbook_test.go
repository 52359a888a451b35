package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reknock/reknock/client"
)

// incident leaves queue sms as the runbook finds it, with 120 dead of three causes, and three others with the dead of a bad deploy.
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
	for i := range events {
		events[i] = client.Event{Topic: "order.shipped", Payload: fmt.Appendf(nil, `{"eta":"2030-01-04","order":%d}`, 9007199254740993+i)}
	}
	_, err = c.PublishBatch(ctx, events)
	ts.Check(err)
	for _, queue := range []string{"email", "sms", "chat", "crm", "invoice"} {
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
	case lease.Queue != "sms":
		return client.Nack{Receipt: lease.Receipt, Error: "Cannot read properties of undefined (reading 'eta')", Stack: "TypeError\nat etaOf (/app/orders.js:41:27)"}
	case i < 6:
		return client.Nack{Receipt: lease.Receipt, Class: "http_503", Error: "the gateway is in maintenance"}
	case i < 96:
		return client.Nack{Receipt: lease.Receipt, Class: "http_503", Error: fmt.Sprintf("request req_%d: no healthy upstream", 4000+i)}
	case i < 118:
		return client.Nack{Receipt: lease.Receipt, Kind: client.Permanent, Class: "invalid_phone", Error: fmt.Sprintf("error %d: not a number", 21211+i%2)}
	}
	return client.Nack{Receipt: lease.Receipt, Class: "timeout", Error: "no answer in 15s", MaybeSent: true}
}

func follow(ts *testscript.TestScript, _ bool, args []string) {
	page, err := os.ReadFile("../../docs/" + args[0])
	ts.Check(err)
	env := ts.Value(scriptKey{}).(*script).env
	vars := slices.Clone(env.Vars)
	for _, name := range []string{"REKNOCK_URL", "REKNOCK_TOKEN", "REKNOCK_TOKEN_FILE"} {
		vars = append(vars, name+"="+ts.Getenv(name))
	}
	term, err := openTerminal(env.WorkDir, append(vars, "REKNOCK_DB="+ts.Getenv("DB")))
	ts.Check(err)
	defer term.close()
	ts.Check(term.follow(string(page)))
}
