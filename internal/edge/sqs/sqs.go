// Package sqs is the edge for clients of Amazon SQS. It translates that JSON protocol into calls of the use cases.
package sqs

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/api"
	"github.com/reknock/reknock/internal/edge/gate"
)

const contentType = "application/x-amz-json-1.0"

type door struct {
	api.Services
	actions map[string]http.HandlerFunc // by X-Amz-Target
	others  http.Handler
}

// New returns the door, in front of what answers all other requests.
func New(services api.Services, others http.Handler) http.Handler {
	d := &door{Services: services, actions: map[string]http.HandlerFunc{}, others: others}
	d.addMessageActions()
	d.addQueueActions()
	return d
}

func (d *door) addMessageActions() {
	add(d, "SendMessage", gate.Publish, d.sendMessage, client.ScopePublish)
	add(d, "SendMessageBatch", gate.Publish, d.sendMessageBatch, client.ScopePublish)
	add(d, "ReceiveMessage", gate.Consume, d.receiveMessage, client.ScopeWork)
	add(d, "DeleteMessage", gate.Settle, d.deleteMessage, client.ScopeWork)
	add(d, "DeleteMessageBatch", gate.Settle, d.deleteMessageBatch, client.ScopeWork)
	add(d, "ChangeMessageVisibility", gate.Settle, d.changeVisibility, client.ScopeWork)
	add(d, "ChangeMessageVisibilityBatch", gate.Settle, d.changeVisibilityBatch, client.ScopeWork)
}

func (d *door) addQueueActions() {
	// Producers and consumers ask these two of their queues as they start.
	users := []client.Scope{client.ScopeRead, client.ScopePublish, client.ScopeWork}
	add(d, "GetQueueUrl", gate.Other, d.getQueueURL, users...)
	add(d, "GetQueueAttributes", gate.Other, d.getQueueAttributes, users...)

	add(d, "ListQueues", gate.Other, d.listQueues, client.ScopeRead)
	add(d, "ListQueueTags", gate.Other, d.listQueueTags, client.ScopeRead)
	add(d, "ListDeadLetterSourceQueues", gate.Other, d.listSources, client.ScopeRead)
	add(d, "ListMessageMoveTasks", gate.Other, d.listMoveTasks, client.ScopeRead)

	add(d, "PurgeQueue", gate.Other, d.purgeQueue, client.ScopeOperate)
	add(d, "StartMessageMoveTask", gate.Other, d.startMoveTask, client.ScopeOperate)
	add(d, "CancelMessageMoveTask", gate.Other, d.cancelMoveTask, client.ScopeOperate)

	add(d, "CreateQueue", gate.Other, d.createQueue, client.ScopeAdmin)
	add(d, "DeleteQueue", gate.Other, d.deleteQueue, client.ScopeAdmin)
	add(d, "SetQueueAttributes", gate.Other, d.setQueueAttributes, client.ScopeAdmin)
	add(d, "TagQueue", gate.Other, d.tagQueue, client.ScopeAdmin)
	add(d, "UntagQueue", gate.Other, d.untagQueue, client.ScopeAdmin)
	add(d, "AddPermission", gate.Other, refusePermission, client.ScopeAdmin)
	add(d, "RemovePermission", gate.Other, refusePermission, client.ScopeAdmin)
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := r.Header.Get("X-Amz-Target")
	if target == "" && !isQuery(r) {
		d.others.ServeHTTP(w, r)
		return
	}
	w.Header().Set("X-Amzn-Requestid", client.NewID())
	switch action := d.actions[target]; {
	case target == "":
		refuseQuery(w)
	case action == nil || r.Method != http.MethodPost:
		d.Fail(w, r, invalidAction.with("%s %.100q is no action of SQS, which is the only service of AWS that Reknock speaks.", r.Method, target))
	default:
		action(w, r)
	}
}

// Token implements gate.Protocol. The signature is not looked at, since the token alone says who is calling.
func (*door) Token(r *http.Request) (string, error) {
	token := strings.TrimSpace(r.Header.Get("X-Amz-Security-Token"))
	if token == "" {
		return "", missingToken.with("Give a Reknock token as the session token, for example in AWS_SESSION_TOKEN.")
	}
	return token, nil
}

// call is a request that has been let in.
type call struct {
	gate.Call
	request *http.Request
}

// empty is the answer of an action that has nothing to tell.
type empty struct{}

func add[In, Out any](d *door, name string, lane gate.Lane, act func(context.Context, call, In) (Out, error), scopes ...client.Scope) {
	d.actions["AmazonSQS."+name] = d.Gate.Guard(d, lane, scopes, func(w http.ResponseWriter, r *http.Request, admitted gate.Call) error {
		r.Pattern = "SQS " + name // for the log
		in, err := read[In](admitted)
		if err != nil {
			return err
		}
		out, err := act(r.Context(), call{admitted, r}, in)
		if err != nil {
			return err
		}
		answer, err := json.Marshal(out, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
		if err == nil {
			admitted.Place.KeepOnly(len(answer))
			gate.Reply(w, http.StatusOK, contentType, answer)
		}
		return err
	})
}

// read passes over members that it does not know, as SQS does.
func read[In any](c gate.Call) (in In, _ error) {
	body, err := c.ReadBody()
	if len(body) == 0 || err != nil {
		return in, err
	}
	if err := json.Unmarshal(body, &in, jsontext.AllowInvalidUTF8(true)); err != nil {
		return in, unreadable(err)
	}
	return in, nil
}
