package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/testkit/proof/cast"
	"github.com/reknock/reknock/internal/testkit/proof/checker"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// stage has the simulation's cast play in real time, with processes for servers, and more workers that are processes too.
type stage struct {
	*testing.T
	cast    *cast.Cast
	nodes   []*node
	workers map[string]*process // by queue
	sent    wake.Bell           // rings as a request sets out

	balancer, provider *httptest.Server
	pool               http.Transport
}

func newStage(t *testing.T, seed uint64, db string, nodes int) *stage {
	s := &stage{T: t, workers: map[string]*process{}, sent: wake.NewBell()}
	for range nodes {
		s.nodes = append(s.nodes, newNode(t, db))
	}
	history := &checker.History{}
	s.cast = &cast.Cast{Seed: seed, Publishers: 5, History: history, Transport: history.Recording(s), Token: servertest.Token}
	s.balancer = httptest.NewServer(&httputil.ReverseProxy{
		Transport:    s.cast.Transport,
		Rewrite:      func(*httputil.ProxyRequest) {},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	s.provider = httptest.NewServer(http.HandlerFunc(s.provide))
	s.cast.URL, s.cast.Webhook = s.balancer.URL, s.provider.URL+"/"+cast.Hook
	t.Cleanup(func() { s.cast.Stop(); s.balancer.Close(); s.provider.Close(); s.pool.CloseIdleConnections() })
	if err := s.cast.Start(); err != nil {
		t.Fatal(err)
	}
	s.hire(cast.Email)
	s.hire(cast.SMS)
	return s
}

// RoundTrip goes to any node, be it up or not.
func (s *stage) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", s.nodes[rand.IntN(len(s.nodes))].address
	s.sent.Ring()
	return s.pool.RoundTrip(r)
}

// provide takes a push of the server, or a worker's call with the same headers.
func (s *stage) provide(w http.ResponseWriter, r *http.Request) {
	payload, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // its sender was killed
	}
	call := checker.Call{Queue: r.URL.Path[1:], Key: r.Header.Get("Idempotency-Key"), Payload: string(payload)}
	call.EventID, _ = url.QueryUnescape(r.Header.Get("Reknock-Event-Id"))
	call.Attempt, _ = strconv.Atoi(r.Header.Get("Reknock-Attempt"))
	call.MaybeSent = r.Header.Get("Reknock-Maybe-Sent") == "true"
	w.WriteHeader(s.cast.Provide(call))
}

func (s *stage) hire(queue string) {
	cmd := exec.Command("sdk-worker", s.balancer.URL, queue, s.provider.URL)
	cmd.Env = environment()
	worker, err := launch(cmd)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(worker.kill)
	s.workers[queue] = worker
}

// sdkWorker is the main function of a program on the Go SDK.
func sdkWorker() {
	server, queue, provider := os.Args[1], os.Args[2], os.Args[3]
	err := client.New(server, servertest.Token).Work(context.Background(), queue, func(ctx context.Context, w *client.Work) error {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, provider+"/"+queue, bytes.NewReader(w.Payload))
		request.Header = http.Header{
			"idempotency-key":    {w.Key}, // as it is spelled here, net/http does not repeat the call by itself
			"Reknock-Event-Id":   {url.QueryEscape(w.EventID)},
			"Reknock-Attempt":    {strconv.Itoa(w.Attempt)},
			"Reknock-Maybe-Sent": {strconv.FormatBool(w.MaybeSent)},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return client.CheckResponse(response)
	}, client.WorkOptions{Concurrency: 4, Lease: 2 * time.Second, Log: slog.New(slog.DiscardHandler)})
	panic(err)
}

// judge lets all work end, and then holds the servers and their store to the promises.
func (s *stage) judge() checker.Figures {
	s.cast.Calm()
	ending, err := s.cast.Finish(s.Context(), patience*2/3)
	if err != nil {
		s.Fatal(err)
	}
	ending.SeveralWriters = len(s.nodes) > 1
	broken, figures := checker.Check(s.cast.History, ending)
	for _, fault := range broken {
		s.Error(fault)
	}
	if output, err := command("check", "--db", s.nodes[0].db).CombinedOutput(); err != nil {
		s.Errorf("check: %v: %s", err, output)
	}
	if s.Failed() {
		s.saveHistory(ending)
	}
	return figures
}

// saveHistory is all that is left of a failure, since real time does not replay.
func (s *stage) saveHistory(ending checker.Ending) {
	file, err := os.CreateTemp("", "reknock-history-")
	if err != nil {
		s.Fatal(err)
	}
	defer file.Close()
	s.cast.History.Print(file)
	for _, d := range ending.Deliveries {
		_ = json.NewEncoder(file).Encode(d)
	}
	s.Log("all that clients sent and got is in", file.Name())
}
