package webhook

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/limit"
)

// answered judges a reply by its status.
func answered(response *http.Response, body []byte, now time.Time) connector.Result {
	status := response.StatusCode
	if status/100 == 2 {
		return connector.Result{}
	}
	return connector.Result{
		Gone: status == http.StatusGone,
		Failure: &delivery.Failure{
			Kind:       kindOf(status),
			Class:      "http_" + strconv.Itoa(status),
			Error:      strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))),
			Reply:      string(body),
			RetryAfter: retryAfter(response.Header, now),
			// The gateway stopped waiting; what is behind it may have carried on.
			MaybeSent: status == http.StatusGatewayTimeout,
		},
	}
}

func kindOf(status int) delivery.Kind {
	switch status {
	case http.StatusTooManyRequests:
		return delivery.Throttled
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly:
		return delivery.Transient
	// With these, as with a redirect, it is the endpoint that is wrong and not the message.
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return delivery.Unavailable
	}
	switch status / 100 {
	case 3:
		return delivery.Unavailable
	case 4:
		return delivery.Permanent
	}
	return delivery.Transient
}

var secondsForm = regexp.MustCompile(`^\d+(\.\d+)?$`)

// retryAfter reads the header as seconds or as an HTTP date, and is zero for anything else.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := strings.TrimSpace(header.Get("Retry-After"))
	var seconds float64
	if secondsForm.MatchString(value) {
		seconds, _ = strconv.ParseFloat(value, 64) // too large, it is +Inf
	} else if date, err := http.ParseTime(value); err == nil {
		// A date is by the endpoint's clock, so measure it against that if the reply shows it.
		if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
			now = theirs
		}
		seconds = date.Sub(now).Seconds()
	}
	seconds = min(max(seconds, 0), limit.Delay.Seconds())
	return time.Duration(math.Ceil(seconds*1000)) * time.Millisecond
}

// unanswered judges a call that got no reply. None of the transport's errors quotes
// the URL's path, which may be a secret.
func unanswered(err error, hook client.Webhook, progress *progress) connector.Result {
	f := &delivery.Failure{Kind: delivery.Unavailable, Class: "connection", Error: err.Error(), MaybeSent: progress.sent.Load()}
	switch blocked, isBlocked := errors.AsType[*blockedError](err); {
	case isBlocked:
		f.Class, f.Error = "target_blocked", blocked.Error()
	case progress.resolving.Load() && !f.MaybeSent:
		f.Class = "dns"
	case errors.Is(err, context.DeadlineExceeded):
		f.Class, f.Error = "timeout", fmt.Sprintf("no answer within %s", hook.Timeout)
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
