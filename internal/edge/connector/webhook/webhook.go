// Package webhook sends deliveries to HTTP endpoints, as Standard Webhooks describes, or to PagerDuty.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/connector"
)

// bodyTime is how long a reply's body may take. The status has decided by then,
// and the body is read only for an excerpt and to keep the connection.
const bodyTime = time.Second

// Sender implements connector.Sender and catalog.Targets.
type Sender struct {
	guard guard
	// One per scheme, since the guard allows plain HTTP to fewer addresses. A bare
	// transport follows no redirect and keeps no cookie.
	transports map[string]*http.Transport
}

// New returns a sender that reaches public addresses over HTTPS, and those in
// allowed over plain HTTP too.
func New(allowed []netip.Prefix) *Sender {
	return newSender(allowed, net.DefaultResolver, nil)
}

func newSender(allowed []netip.Prefix, resolver *net.Resolver, trust *tls.Config) *Sender {
	s := &Sender{guard: guard{allowed}, transports: map[string]*http.Transport{}}
	for _, scheme := range []string{"http", "https"} {
		dialer := &net.Dialer{Resolver: resolver, Timeout: 30 * time.Second, Control: s.guard.control(scheme)}
		// No proxy: the guard would then see the proxy's address, and not the target's.
		s.transports[scheme] = &http.Transport{
			DialContext:            dialer.DialContext,
			TLSClientConfig:        trust.Clone(),
			TLSHandshakeTimeout:    dialer.Timeout,
			ForceAttemptHTTP2:      true,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
			DisableCompression:     true,
			MaxIdleConns:           limit.AllPushes,
			MaxIdleConnsPerHost:    limit.AllPushes,
			IdleConnTimeout:        50 * time.Second, // under the minute after which many load balancers hang up
			MaxResponseHeaderBytes: limit.Response,
		}
	}
	return s
}

// Close hangs up on the connections that are kept alive.
func (s *Sender) Close() {
	for _, transport := range s.transports {
		transport.CloseIdleConnections()
	}
}

// Send implements connector.Sender.
func (s *Sender) Send(ctx context.Context, push dispatch.Push) connector.Result {
	if push.Target.PagerDuty != (client.PagerDuty{}) {
		return s.page(ctx, push)
	}
	return s.call(ctx, push, newRequest)
}

func (s *Sender) call(ctx context.Context, push dispatch.Push, newRequest func(context.Context, dispatch.Push) (*http.Request, error)) connector.Result {
	target := push.Target
	ctx, cancel := context.WithTimeout(ctx, target.Timeout().Std())
	defer cancel()
	var progress progress
	request, err := newRequest(httptrace.WithClientTrace(ctx, progress.trace()), push)
	if err != nil {
		return unanswered(err, target.Timeout(), &progress)
	}
	response, err := s.transports[request.URL.Scheme].RoundTrip(request)
	if err != nil {
		return unanswered(err, target.Timeout(), &progress)
	}
	defer response.Body.Close()
	defer time.AfterFunc(bodyTime, cancel).Stop()
	body, _ := io.ReadAll(io.LimitReader(response.Body, limit.Response)) // what did arrive will do
	if response.StatusCode == http.StatusAccepted && target.Settle == client.SettleByConsumer {
		return connector.Result{Handed: true}
	}
	return answered(response, body)
}

func newPost(ctx context.Context, address string, body []byte) (*http.Request, error) {
	target, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err == nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("User-Agent", "Reknock")
	}
	return request, err
}

func newRequest(ctx context.Context, push dispatch.Push) (*http.Request, error) {
	hook := push.Target.Webhook
	request, err := newPost(ctx, hook.URL, push.Payload)
	if err != nil {
		return nil, err
	}
	h := request.Header
	for name, value := range hook.Headers {
		h.Set(name, value)
	}
	for _, header := range connector.OwnHeaders(push) {
		h.Set(header.Name, header.Value)
	}
	forward(h, connector.EventHeaders(push.Headers))
	// Under its canonical name, this header would make net/http send the request again
	// by itself when a connection breaks: a repeat that no history and no header shows.
	h.Del("Idempotency-Key")
	h["idempotency-key"] = []string{push.Key}
	return request, client.SignWebhook(h, push.Key, time.Now(), push.Payload, hook.Secrets...)
}

// unsafeInQuery matches what would break a request line. Package url encodes that in a path, and leaves a query as it is.
var unsafeInQuery = regexp.MustCompile(`[^!-~]+`)

// parseURL encodes the spaces in a URL, as a browser's address bar does.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err == nil {
		u.RawQuery = unsafeInQuery.ReplaceAllStringFunc(u.RawQuery, url.PathEscape)
	}
	return u, err
}

// progress is how far a call got. The transport writes it from goroutines of its own.
type progress struct {
	resolving atomic.Bool
	tlsFailed atomic.Bool
	sent      atomic.Bool
}

func (p *progress) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		DNSStart:         func(httptrace.DNSStartInfo) { p.resolving.Store(true) },
		DNSDone:          func(info httptrace.DNSDoneInfo) { p.resolving.Store(info.Err != nil) },
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) { p.tlsFailed.Store(err != nil) },
		// The earliest moment from which the endpoint may have acted.
		WroteHeaders: func() { p.sent.Store(true) },
	}
}
