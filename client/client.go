// Package client is Reknock's Go SDK, and the definition of its wire types: the
// server decodes requests into these same structs, and derives its OpenAPI
// document from their tags. It needs nothing beyond the standard library.
//
// In a request, a field left at its zero value is left out and takes its default.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// DefaultURL is where "reknock serve" listens unless told otherwise.
const DefaultURL = "http://127.0.0.1:7411"

// callTimeout outlasts the longest long poll. A context can only shorten it.
const callTimeout = 90 * time.Second

// Client calls one Reknock server. It is safe for concurrent use.
type Client struct {
	url       string
	token     string
	http      *http.Client
	transport *http.Transport // of the default http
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

// New returns a client of the server at baseURL.
func New(baseURL, token string, options ...Option) *Client {
	// The default of two idle connections would have concurrent workers dial for most calls.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 128, IdleConnTimeout: time.Minute}
	c := &Client{
		url:       strings.TrimRight(baseURL, "/"),
		token:     token,
		http:      &http.Client{Transport: transport, Timeout: callTimeout},
		transport: transport,
	}
	for _, option := range options {
		option(c)
	}
	return c
}

func get[T any](ctx context.Context, c *Client, route string, filters ...any) (answer T, err error) {
	query := url.Values{}
	for _, filter := range filters {
		if err := addQuery(query, filter); err != nil {
			return answer, err
		}
	}
	if len(query) > 0 {
		route += "?" + query.Encode()
	}
	err = c.call(ctx, http.MethodGet, route, nil, &answer)
	return answer, err
}

func post[T any](ctx context.Context, c *Client, route string, request any) (answer T, err error) {
	body, err := marshal(request)
	if err != nil {
		return answer, err
	}
	err = c.call(ctx, http.MethodPost, route, body, &answer)
	return answer, err
}

func (c *Client) call(ctx context.Context, method, route string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.url+"/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return &url.Error{Op: method, URL: request.URL.String(), Err: err}
	}
	if response.StatusCode != http.StatusOK {
		return errorOf(response, data)
	}
	if err := json.Unmarshal(data, answer); err != nil {
		return fmt.Errorf("%s did not answer as a Reknock server does: %w", c.url, err)
	}
	return nil
}

// addQuery adds the fields of filter, under their JSON names.
func addQuery(query url.Values, filter any) error {
	data, err := json.Marshal(filter)
	if err != nil {
		return err
	}
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return err
	}
	for name, value := range fields {
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		} else if len(values) == 0 {
			return fmt.Errorf("%s is empty; leave it nil to match everything", name)
		}
		for _, v := range values {
			query.Add(name, fmt.Sprint(v))
		}
	}
	return nil
}
