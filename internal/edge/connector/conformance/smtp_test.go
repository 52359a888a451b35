package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/mail"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/sandbox"
)

// mailpit wants STARTTLS. Its places are recipients.
type mailpit struct {
	*host
	program, api string
	taken        sync.Map
}

func startMailpit(t *testing.T) rig {
	r := &mailpit{program: sandbox.Mailpit.OrSkip(t), host: newHost(t), api: fmt.Sprint("127.0.0.1:", freePort(t))}
	_, err := r.Write("logins", "reknock:"+password+"\n")
	check(t, err)
	r.start(t)
	return r
}

func (r *mailpit) start(t *testing.T) {
	r.run(t, func(context.Context) error {
		conn, err := net.Dial("tcp", r.address())
		if err == nil {
			conn.Close()
			_, err = r.get("messages")
		}
		return err
	}, r.program, "--smtp", r.address(), "--listen", r.api, "--database", "mail.db", "--smtp-auth-file", "logins", "--smtp-tls-cert", "cert.pem",
		"--smtp-tls-key", "key.pem", "--smtp-require-starttls", "--smtp-disable-rdns", "--disable-version-check", "--enable-chaos")
}

func (r *mailpit) get(route string) ([]byte, error) {
	response, err := http.Get("http://" + r.api + "/api/v1/" + route)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// refuseAll refuses each recipient, in words that do not say why.
func (r *mailpit) refuseAll(t *testing.T) func() {
	chaos := func(probability int) {
		request, err := http.NewRequest(http.MethodPut, "http://"+r.api+"/api/v1/chaos", strings.NewReader(fmt.Sprintf(`{"Recipient":{"ErrorCode":554,"Probability":%d}}`, probability)))
		check(t, err)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		response.Body.Close()
	}
	chaos(100)
	return func() { chaos(0) }
}

func (*mailpit) traits() traits { return traits{kind: "smtp", wrongLogin: "auth"} }

func (r *mailpit) connector(password, trust string) string {
	return fmt.Sprintf("{url: 'smtp://%s', from: 'Shop <shop@example.com>', username: reknock, password: %q, tls: %s}", r.address(), password, trust)
}

func (r *mailpit) create(*testing.T) string { return r.newName() + "@example.com" }

// take shows the key in a Message-ID as the header that a broker would have.
func (r *mailpit) take(t *testing.T, place string) (all []message) {
	var found struct{ Messages []struct{ ID string } }
	list, err := r.get("search?limit=500&query=addressed:" + place)
	check(t, cmp.Or(err, json.Unmarshal(list, &found)))
	for _, entry := range found.Messages {
		if _, seen := r.taken.LoadOrStore(entry.ID, true); seen {
			continue
		}
		raw, err := r.get("message/" + entry.ID + "/raw")
		check(t, err)
		letter, err := mail.ReadMessage(bytes.NewReader(raw))
		check(t, err)
		body, _ := io.ReadAll(letter.Body) // from memory
		m := message{body: string(body), headers: map[string]string{}}
		for name, values := range letter.Header {
			m.headers[name] = strings.Join(values, "|")
		}
		m.headers["idempotency-key"] = strings.TrimSuffix(letter.Header.Get("Message-Id")[1:], "@example.com>")
		all = append(all, m)
	}
	return all
}

func noPayloadAddsAHeader(t *testing.T, r *mailpit) {
	place, victim := r.create(t), r.create(t)
	n := start(t, r, config(t, r, pushing(r, place, "")))
	for _, to := range []string{place + "\r\nBcc: " + victim, place + ", " + victim, "=?utf-8?q?a=0D=0ABcc=3A_x?= <" + place + ">", ""} {
		d := n.await(n.send(note(to, "hello")), client.StateDead)
		n.Equal(d.Class, "bad_payload")
		n.Lacks(d.Error, "place-")
	}
	n.send(fmt.Sprintf(`{"to":"Ada É <%s>","subject":"é\r\nBcc: %s","text":"a\r\n.\r\nRCPT TO:<%[2]s>\n.\nz","bcc":%[2]q,"headers":{"X":"y"}}`, place, victim),
		fmt.Sprintf(`"headers":{"Bcc":%q,"X":"y\r\nBcc: %[1]s"}`, victim))
	got := n.arrived(place, 1)[0]
	n.Equal(slices.Sorted(maps.Keys(got.headers)), []string{
		"Content-Transfer-Encoding", "Content-Type", "Date", "From", "Message-Id", "Mime-Version", "Received", "Return-Path", "Subject", "To", "idempotency-key",
	})
	subject, err := new(mime.WordDecoder).DecodeHeader(got.headers["Subject"])
	n.Check(err)
	n.Equal([]string{subject, got.headers["From"]}, []string{"é Bcc: " + victim, `"Shop" <shop@example.com>`})
	n.Equal(strings.TrimSpace(got.body), "a\r\n.\r\nRCPT TO:<"+victim+">\r\n.\r\nz")
	n.Equal(len(r.take(t, victim)), 0)
}
