// Package client is Reknock's Go SDK. It needs nothing beyond the standard library.
//
// Begin with [FromEnv], [Client.Publish] and [Client.Work]. [Once] and [Work.OnceInTx] keep an
// effect from being repeated, and [PublishInTx] publishes with a transaction of your own.
//
// The package also defines the wire types: the server decodes requests into these same structs,
// and derives its OpenAPI document from their tags. In a request, a field left at its zero value
// is left out and takes its default.
package client

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"
)

// DefaultURL is where "reknock serve" listens unless told otherwise.
const DefaultURL = "http://127.0.0.1:7411"

const (
	defaultTimeout = 30 * time.Second
	defaultRetries = 8 // about four seconds of them
)

// Client calls one Reknock server. It is safe for concurrent use, and meant to be shared:
// concurrent calls of Publish and of Settle travel together.
type Client struct {
	url       string
	token     string
	timeout   time.Duration
	retries   int
	http      *http.Client
	transport *http.Transport // of the default http

	publishes batcher[PublishResult]
	settles   batcher[Settled]
}

// Option changes how a Client connects.
type Option func(*Client)

// WithHTTPClient makes the Client send its requests through h.
func WithHTTPClient(h *http.Client) Option {
	return func(c *Client) { c.http = h }
}

// WithRootCAs makes the Client trust these authorities, in the place of the system's.
// It has no effect on the client of WithHTTPClient.
func WithRootCAs(roots *x509.CertPool) Option {
	return func(c *Client) { c.transport.TLSClientConfig = &tls.Config{RootCAs: roots} }
}

// WithTimeout bounds each call, with its retries and beyond any long poll. The default is 30s.
// A context can only shorten it.
func WithTimeout(d time.Duration) Option {
	return func(c *Client) { c.timeout = cmp.Or(d, defaultTimeout) }
}

// WithRetries bounds how often a call is sent again while the server is away. The default is 8.
// A call that could take effect twice is sent again only if it is certain not to have arrived.
func WithRetries(n int) Option {
	return func(c *Client) { c.retries = n }
}

// New returns a client of the server at baseURL.
func New(baseURL, token string, options ...Option) *Client {
	// The default of two idle connections would have concurrent workers dial for most calls.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 128, IdleConnTimeout: time.Minute}
	c := &Client{
		url:     strings.TrimRight(trimBlanks(strings.Trim(trimBlanks(baseURL), `"'`)), "/"),
		token:   trimBlanks(token),
		timeout: defaultTimeout,
		retries: defaultRetries,
		// To follow a redirect would turn a POST into a GET.
		http:      &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		transport: transport,
	}
	if !strings.Contains(c.url, "://") {
		c.url = "http://" + c.url
	}
	c.publishes.send = batchSender[PublishResult](c, "event/publish-batch", "events")
	c.settles.send = batchSender[Settled](c, "queue/settle", "items")
	for _, option := range options {
		option(c)
	}
	return c
}

// FromEnv returns a client of $REKNOCK_URL, or else of DefaultURL, with the token in $REKNOCK_TOKEN.
func FromEnv(options ...Option) *Client {
	return New(cmp.Or(os.Getenv("REKNOCK_URL"), DefaultURL), os.Getenv("REKNOCK_TOKEN"), options...)
}

// trimBlanks removes the white space and the invisible characters that come along when a value is pasted.
func trimBlanks(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}
