package cast

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// timeout is longer than any long poll of the cast.
const timeout = 4 * time.Second

// post sends a request once. It does without the SDK, whose retries and batches do not go by a seed.
func (a *actor) post(route string, request, answer any) (decided bool, err error) {
	body, err := encode(request)
	if err != nil {
		return true, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+"/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return true, err
	}
	r.Header.Set("Authorization", "Bearer "+a.Token)
	if strings.HasPrefix(route, sqsTarget) {
		r.URL.Path, r.Header = "/", http.Header{"X-Amz-Target": {route}, "X-Amz-Security-Token": {a.Token}}
	}
	response, err := a.Transport.RoundTrip(r)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return response.StatusCode/100 == 4, fmt.Errorf("%s: %s", route, body)
	} else if err != nil {
		return false, err
	}
	return true, json.Unmarshal(body, answer)
}

// encode keeps a payload's bytes, which json.Marshal would compact.
func encode(request any) ([]byte, error) {
	if m, ok := request.(json.Marshaler); ok {
		return m.MarshalJSON()
	}
	return json.Marshal(request)
}

// insist repeats a request until the server has decided on it. Now and then a client gives up, as one that is killed does.
func (a *actor) insist(route string, request, answer any) error {
	for {
		if decided, err := a.post(route, request, answer); decided || a.slips(0.1) || a.over.Load() {
			return err
		}
		a.pause(500 * time.Millisecond)
	}
}

// act is insist for a request whose answer is only for the checker.
func (a *actor) act(route string, request any) { _ = a.insist(route, request, new(struct{})) }
