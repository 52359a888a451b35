package smtp_test

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/textproto"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/connector/smtp"
	"github.com/reknock/reknock/internal/delivery"
)

// The replies that are none.
const (
	hangUp = "hang up"
	silent = "silent"
)

// scripted is a server that agrees to all but one step. It calls giveUp if it is to be silent at that.
func scripted(t *testing.T, step, reply string, giveUp func()) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	usual := map[string]string{"": "220 ready", "EHLO": "250-hello\r\n250 AUTH PLAIN", "AUTH": "235 ok", "DATA": "354 go on", "*": "501 no", "QUIT": "221 bye"}
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		text := textproto.NewConn(conn)
		for verb := ""; err == nil && (verb != step || reply != hangUp); {
			answer := cmp.Or(map[string]string{step: reply}[verb], usual[verb], "250 ok")
			if answer == silent {
				giveUp()
			} else {
				_ = text.PrintfLine("%s", answer)
			}
			if strings.HasPrefix(answer, "354") {
				_, err = text.ReadDotBytes()
				verb = "."
			} else {
				verb, err = text.ReadLine()
				verb, _, _ = strings.Cut(verb, " ")
			}
		}
	}()
	return listener.Addr().String()
}

func TestEachReplyHasItsKind(t *testing.T) {
	const network = "" // an error that the runner takes for the network's
	for _, c := range []struct {
		step, reply string
		kind        delivery.Kind
		class       string
		maybeSent   bool
	}{
		{step: "QUIT", reply: hangUp},
		{step: "QUIT", reply: silent},
		{"", "554 no service here", delivery.Unavailable, "smtp_554", false},
		{"", hangUp, network, "connection", false},
		{"AUTH", "535 wrong", delivery.Unavailable, "auth", false},
		{"AUTH", "454 later", delivery.Unavailable, "auth", false},
		{"MAIL", "530 log in first", delivery.Unavailable, "auth", false},
		{"MAIL", "421 going down", delivery.Unavailable, "smtp_421", false},
		{"RCPT", "450 ada@example.com is greylisted", delivery.Transient, "smtp_450", false},
		{"RCPT", "550 ada@example.com is unknown", delivery.Permanent, "smtp_550", false},
		{"RCPT", hangUp, network, "connection", false},
		{"DATA", hangUp, network, "connection", false},
		{"DATA", silent, network, "timeout", false},
		{".", "451 try again", delivery.Transient, "smtp_451", false},
		{".", "552 too large", delivery.Permanent, "smtp_552", false},
		{".", hangUp, delivery.Unavailable, "connection", true},
		{".", silent, delivery.Unavailable, "timeout", true},
		{".", "2", delivery.Unavailable, "connection", true},
	} {
		ctx, giveUp := context.WithCancel(t.Context())
		err := send(ctx, t, scripted(t, c.step, c.reply, giveUp), true)
		fault, _ := errors.AsType[*connector.Fault](err)
		f := cmp.Or(fault, &connector.Fault{}).Failure
		if f.Kind != c.kind || connector.ClassOf(err) != c.class || f.MaybeSent != c.maybeSent || strings.Contains(f.Error, "ada") {
			t.Errorf("%q to %q: %+v (%v)", c.reply, c.step, f, err)
		}
		giveUp()
	}
}

func TestNothingGoesInTheClearUnasked(t *testing.T) {
	if err := send(t.Context(), t, scripted(t, "", "220 ready", nil), false); connector.ClassOf(err) != "tls" {
		t.Error(err)
	}
}

func send(ctx context.Context, t *testing.T, address string, plaintext bool) error {
	d, err := smtp.New(smtp.Settings{Endpoint: connector.Endpoint{URL: "smtp://u:p@" + address}, From: "shop@example.com", Plaintext: plaintext})
	if err != nil {
		t.Fatal(err)
	}
	conn, err := d.Dial(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return conn.Send(ctx, connector.Outgoing{ID: "key_1", Body: []byte(`{"to":"ada@example.com","subject":"s","text":"t","html":"<p>t"}`)})
}
