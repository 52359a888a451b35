package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"
)

func get[T any](ctx context.Context, c *Client, route string, filters ...any) (T, error) {
	return getOn[T](ctx, c, terms{repeatable: true}, route, filters...)
}

func getOn[T any](ctx context.Context, c *Client, t terms, route string, filters ...any) (answer T, err error) {
	query := url.Values{}
	for _, filter := range filters {
		if err := addQuery(query, filter); err != nil {
			return answer, err
		}
	}
	if len(query) > 0 {
		route += "?" + query.Encode()
	}
	err = c.retry(ctx, t, func(ctx context.Context) error {
		return c.send(ctx, http.MethodGet, "/v1/"+route, nil, &answer)
	})
	return answer, err
}

// post is for a call that must not arrive twice.
func post[T any](ctx context.Context, c *Client, route string, request any) (T, error) {
	return postOn[T](ctx, c, terms{}, route, request)
}

// repost is for one that may.
func repost[T any](ctx context.Context, c *Client, route string, request any) (T, error) {
	return postOn[T](ctx, c, terms{repeatable: true}, route, request)
}

func postOn[T any](ctx context.Context, c *Client, t terms, route string, request any) (answer T, err error) {
	body, err := marshal(request)
	if err != nil {
		return answer, err
	}
	err = c.retry(ctx, t, func(ctx context.Context) error { return c.send(ctx, http.MethodPost, "/v1/"+route, body, &answer) })
	return answer, err
}

// Ready returns nil if the server answers, and can reach its store. It does not check the token.
func (c *Client) Ready(ctx context.Context) error {
	return c.retry(ctx, terms{repeatable: true}, func(ctx context.Context) error {
		return c.send(ctx, http.MethodGet, "/readyz", nil, new(struct{}))
	})
}

// send makes one request.
func (c *Client) send(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return invalid("url", "must be one such as "+DefaultURL)
	} else if strings.ContainsFunc(c.token, unicode.IsControl) {
		return invalid("token", "has a character that no token has; copy it again")
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return unreachable(err)
	}
	defer response.Body.Close()
	data, err := readBody(response)
	if err != nil {
		return unreachable(&url.Error{Op: method, URL: request.URL.Redacted(), Err: err})
	}
	if response.StatusCode != http.StatusOK {
		return errorOf(response, data, c.token != "")
	}
	if readQuickly(data, answer) {
		return nil
	}
	if err := json.Unmarshal(data, answer); err != nil {
		return unreachable(fmt.Errorf("%s did not answer as a Reknock server does: %w", request.URL.Host, err))
	}
	return nil
}

// readBody takes the stated length for a hint, within bounds.
func readBody(response *http.Response) ([]byte, error) {
	body := bytes.NewBuffer(make([]byte, 0, min(response.ContentLength, mostBytes)+bytes.MinRead))
	_, err := body.ReadFrom(response.Body)
	return body.Bytes(), err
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
