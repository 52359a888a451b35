package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// answered judges a reply by its status, as the SDKs do.
func answered(response *http.Response, body []byte) connector.Result {
	f, failed := errors.AsType[*client.Failure](client.CheckResponse(response))
	if !failed {
		return connector.Result{}
	}
	return connector.Result{
		Gone: response.StatusCode == http.StatusGone,
		Failure: &delivery.Failure{
			Kind: delivery.Kind(f.Kind), Class: f.Class, Error: f.Error(), Reply: string(body), RetryAfter: f.RetryAfter, MaybeSent: f.MaybeSent,
		},
	}
}

// unanswered judges a call that got no reply. None of the transport's errors quotes
// the URL's path, which may be a secret.
func unanswered(err error, timeout client.Duration, progress *progress) connector.Result {
	f := &delivery.Failure{Kind: delivery.Unavailable, Class: "connection", Error: err.Error(), MaybeSent: progress.sent.Load()}
	switch blocked, isBlocked := errors.AsType[*blockedError](err); {
	case isBlocked:
		f.Class, f.Error = "target_blocked", blocked.Error()
	case progress.resolving.Load() && !f.MaybeSent:
		f.Class = "dns"
	case errors.Is(err, context.DeadlineExceeded):
		f.Class, f.Error = "timeout", fmt.Sprintf("no answer within %s", timeout)
	case errors.Is(err, context.Canceled):
		f.Error = "the server shut down before the endpoint answered"
	case progress.tlsFailed.Load():
		f.Class = "tls"
	case f.MaybeSent:
		// What is not HTTP gets quoted in the error, and may be an echo of the payload.
		f.Error, f.Reply = "the connection broke, or the reply was not HTTP", err.Error()
	}
	return connector.Result{Failure: f}
}
