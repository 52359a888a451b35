package api

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/strict"
)

const exampleReceipt = `"receipt":"dlv_1.1.3w5e11264sgsf"`

func (a *api) consumeRoute() {
	post(a, route{
		path:    "queue/consume",
		scope:   client.ScopeWork,
		summary: "Take leases on due deliveries",
		detail:  "A long poll: it answers as soon as it has one lease, or with none once wait is over.",
		example: `{"queue":"sms","max":10,"wait":"5s","lease":"30s"}`,
	}, func(ctx context.Context, c call, in client.ConsumeRequest) (client.Leases, error) {
		return a.Dispatcher.Consume(ctx, c.Who, in, c.Place)
	})
}

func (a *api) settleRoutes() {
	post(a, route{
		path:    "queue/ack",
		scope:   client.ScopeWork,
		summary: "Report that the work is done",
		detail: "An ack is final, and safe to repeat. One that comes after its lease ran out is still accepted, " +
			"unless a newer attempt has started or an operator has acted. One that follows a nack or a release with its receipt is stale_receipt.",
		example: `{` + exampleReceipt + `}`,
	}, settleOne(a, dispatch.Ack))

	post(a, route{
		path:    "queue/nack",
		scope:   client.ScopeWork,
		summary: "Report that the attempt failed",
		detail:  "The kind and the queue's policy decide between a retry and the DLQ. Safe to repeat.",
		example: `{` + exampleReceipt + `,"kind":"permanent","class":"invalid_phone","error":"no such number"}`,
	}, settleOne(a, dispatch.Nack))

	post(a, route{
		path:    "queue/extend",
		scope:   client.ScopeWork,
		summary: "Keep a lease",
		detail:  "A heartbeat. If it is refused as stale_receipt, the lease is lost: stop the work. With cancel_requested, stop it and release it.",
		example: `{` + exampleReceipt + `,"lease":"30s","progress":{"done":3,"total":10}}`,
	}, settleOne(a, dispatch.Extend))

	post(a, route{
		path:    "queue/release",
		scope:   client.ScopeWork,
		summary: "Hand work back",
		detail:  "It spends no attempt. If the work had been started, say maybe_sent. Safe to repeat.",
		example: `{` + exampleReceipt + `,"delay":"5s"}`,
	}, settleOne(a, dispatch.Release))

	add(a, http.MethodPost, route{
		path:       "queue/settle",
		scope:      client.ScopeWork,
		summary:    "Ack, nack, extend or release up to 1,000 leases",
		detail:     "Each item is the body of the route that its op names, and is applied or refused by itself, in order.",
		example:    `{"items":[{"op":"ack",` + exampleReceipt + `}]}`,
		documented: settlements{},
	}, opReader.read, func(ctx context.Context, c call, in batch[dispatch.Op]) (none client.Results[client.Settled], _ error) {
		results, err := a.Dispatcher.SettleBatch(ctx, c.Who, in.items)
		if err != nil {
			return none, err
		}
		return withRefusals(results, in.refused, func(e *client.Error) client.Settled { return client.Settled{Error: e} }), nil
	})
}

func settleOne[In any](a *api, op func(In) dispatch.Op) handler[In, client.Settled] {
	return func(ctx context.Context, c call, in In) (client.Settled, error) {
		return a.Dispatcher.Settle(ctx, c.Who, op(in))
	}
}

// itemList is a batch of settlements, with items that are read or that have yet to be.
type itemList[Item any] struct {
	Items []Item `json:"items" maxItems:"1000"`
}

func itemsIn[Item any](body []byte) ([]Item, error) {
	list, err := strict.Decode[itemList[Item]](body)
	return list.Items, err
}

func acksIn(body []byte) ([]dispatch.Op, error) {
	acks, err := itemsIn[ackItem](body)
	ops := make([]dispatch.Op, len(acks))
	for i := range acks {
		ops[i] = dispatch.Ack(acks[i].Ack)
	}
	return ops, err
}

var opReader = batchReader[dispatch.Op]{acksIn, itemsIn[json.RawMessage], readOp}

type (
	ackItem struct {
		Op string `json:"op" enum:"ack"`
		client.Ack
	}
	nackItem struct {
		Op string `json:"op" enum:"nack"`
		client.Nack
	}
	extendItem struct {
		Op string `json:"op" enum:"extend"`
		client.Extend
	}
	releaseItem struct {
		Op string `json:"op" enum:"release"`
		client.Release
	}
)

func readOp(data []byte) (dispatch.Op, error) {
	switch strict.Member(data, "op") {
	case "ack":
		item, err := strict.Decode[ackItem](data)
		return dispatch.Ack(item.Ack), err
	case "nack":
		item, err := strict.Decode[nackItem](data)
		return dispatch.Nack(item.Nack), err
	case "extend":
		item, err := strict.Decode[extendItem](data)
		return dispatch.Extend(item.Extend), err
	case "release":
		item, err := strict.Decode[releaseItem](data)
		return dispatch.Release(item.Release), err
	}
	return dispatch.Op{}, refuse.Invalid("op", "must be ack, nack, extend or release")
}

// settlements is itemList as the document shows it.
type settlements struct {
	Items []settlement `json:"items"`
}

type settlement struct{}

// Schema implements huma.SchemaProvider.
func (settlement) Schema(r huma.Registry) *huma.Schema {
	s := &huma.Schema{}
	for _, item := range []any{ackItem{}, nackItem{}, extendItem{}, releaseItem{}} {
		s.OneOf = append(s.OneOf, r.Schema(reflect.TypeOf(item), true, ""))
	}
	return s
}
