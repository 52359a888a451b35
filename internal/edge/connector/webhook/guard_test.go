package webhook

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/reknock/reknock/client"
)

// This asks the guard only. Nothing is dialled.
func TestOnlyPublicHTTPSPassesUnlessItIsAllowed(t *testing.T) {
	g := guard{allowed: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}}
	for address, wanted := range map[string]string{
		"93.184.215.14":   "https",
		"2606:4700::1111": "https",
		"10.1.2.3":        "http https",
		"::ffff:10.1.2.3": "http https",

		"10.2.0.1": "", "127.0.0.1": "", "0.0.0.0": "", "192.168.0.1": "", "172.16.0.1": "", "100.64.0.1": "",
		"169.254.169.254": "", "224.0.0.1": "", "::": "", "::1": "", "fe80::1%eth0": "", "fd00:ec2::254": "",
		"::ffff:127.0.0.1": "", "64:ff9b::7f00:1": "", "2002:7f00:1::": "",
	} {
		var passed []string
		for _, scheme := range []string{"http", "https"} {
			if err := g.check(scheme, netip.MustParseAddr(address)); err == nil {
				passed = append(passed, scheme)
			} else if !strings.Contains(err.Error(), "--allow-target") {
				t.Errorf("the refusal does not name the flag: %v", err)
			}
		}
		if got := strings.Join(passed, " "); got != wanted {
			t.Errorf("%s passes over %q", address, got)
		}
	}
}

// toLoopback resolves every name to 127.0.0.1, in memory.
var toLoopback = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	go func() {
		defer theirs.Close()
		var size uint16
		_ = binary.Read(theirs, binary.BigEndian, &size)
		query, _ := io.ReadAll(io.LimitReader(theirs, int64(size)))
		var m dnsmessage.Message
		if m.Unpack(query) != nil {
			return
		}
		m.Response, m.Authoritative = true, true
		if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
			header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
			m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
		}
		answer, _ := m.Pack()
		_, _ = theirs.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
	}()
	return ours, nil
}}

func TestTheGuardChecksTheAddressThatIsDialled(t *testing.T) {
	calls := 0
	_, hook := endpoint(t, func(http.ResponseWriter, *http.Request) { calls++ })
	hook.URL = strings.Replace(hook.URL, "127.0.0.1", "looks-public.test.", 1)

	elsewhere := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	blocked := send(t, newSender(elsewhere, toLoopback, nil), hook)
	want(t, blocked, "unavailable target_blocked")
	if !strings.Contains(blocked.Failure.Error, "--allow-target 127.0.0.1/32") || calls != 0 {
		t.Errorf("%d calls, and the error is %s", calls, blocked.Failure.Error)
	}
	want(t, send(t, newSender(loopback, toLoopback, nil), hook), "delivered")
}

func TestATargetThatCouldNeverWorkIsRefusedWhenItIsSet(t *testing.T) {
	const url = "https://example.com/"
	for cause, hook := range map[string]client.Webhook{
		"url must be a URL":              {URL: "example.com/hunter2"},
		"must be a URL such as":          {URL: "https://example.com:99999/"},
		"user or password":               {URL: "https://me:hunter2@example.com/"},
		"plain HTTP":                     {URL: "http://example.com/hunter2"},
		"--allow-target 10.0.0.1/32":     {URL: "https://10.0.0.1/hunter2"},
		"secrets[0] must be whsec_":      {URL: url, Secrets: []string{"hunter2"}},
		"Webhook-Id is set by Reknock":   {URL: url, Headers: map[string]string{"Webhook-Id": "1"}},
		"not the name of an HTTP header": {URL: url, Headers: map[string]string{"a b": "1"}},
		"one line":                       {URL: url, Headers: map[string]string{"a": "hunter2\r\nHost: x"}},
		"twice":                          {URL: url, Headers: map[string]string{"a": "1", "A": "2"}},
	} {
		err := New(nil).Check(client.Push{Webhook: hook})
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gave %v, want %q", hook, err, cause)
		}
	}
}
