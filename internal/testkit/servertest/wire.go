package servertest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/reknock/reknock/client"
)

// Answer is a reply as it was on the wire.
type Answer struct {
	Status int
	Header http.Header
	Body   string

	server *Server
}

// Do sends a request as it is given. An empty token sends none.
func (s *Server) Do(method, path, token, body string) Answer {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, baseURL+path, strings.NewReader(body))
	s.Check(err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.http.Do(request)
	s.Check(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	s.Check(err)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(data), server: s}
}

// With returns the server as the holder of another token sees it.
func (s *Server) With(token string) *Server {
	return &Server{T: s.T, Client: s.NewClient(token, client.WithRetries(0)), http: s.http, token: token}
}

// Get calls a route below /v1/.
func (s *Server) Get(route string) Answer {
	s.Helper()
	return s.Do(http.MethodGet, "/v1/"+route, cmp.Or(s.token, Token), "")
}

// Post calls a route below /v1/.
func (s *Server) Post(route, body string) Answer {
	s.Helper()
	return s.Do(http.MethodPost, "/v1/"+route, cmp.Or(s.token, Token), body)
}

// OK ends the test unless the answer is a success.
func (a Answer) OK() Answer {
	a.server.Helper()
	if a.Status != http.StatusOK {
		a.server.Fatalf("the answer was %d: %s", a.Status, a.Body)
	}
	return a
}

// Refused fails the test unless the answer is a problem document with that code,
// whose detail has each of the words.
func (a Answer) Refused(code client.Code, words ...string) {
	a.server.Helper()
	var problem client.Error
	if json.Unmarshal([]byte(a.Body), &problem) != nil || problem.Code != code || problem.Status != a.Status {
		a.server.Errorf("the answer was %d %.300s, and should be %s", a.Status, a.Body, code)
		return
	}
	a.server.Contains(problem.Detail, words...)
}

// As reads a successful answer.
func As[T any](a Answer) (value T) {
	a.server.Helper()
	a.server.Check(json.Unmarshal([]byte(a.OK().Body), &value))
	return value
}

type withHeader struct {
	http.RoundTripper
	header *http.Header
}

func (w withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, *w.header)
	return w.RoundTripper.RoundTrip(request)
}
