package smtp_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/textproto"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/connector/smtp"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// The replies that are none.
const (
	hangUp = "hang up"
	silent = "silent"
	late   = "late" // it agrees, once the push's timeout is over
)

// script is one push to a server that agrees to all but one step.
type script struct {
	step, reply string
	settings    smtp.Settings
	to          string
}

// run returns all that the server was sent.
func (s script) run(t *testing.T) (heard string, _ error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	patient, losePatience := context.WithCancel(t.Context())
	prompt, timeOut := context.WithCancel(patient)
	transcript := make(chan string)
	go func() { transcript <- s.serve(listener, map[string]func(){silent: losePatience, late: timeOut}) }()

	s.settings.URL, s.settings.From = "smtp://u:p@"+listener.Addr().String(), cmp.Or(s.settings.From, "shop@example.com")
	s.settings.Plaintext = s.settings.TLS == nil
	d, err := smtp.New(s.settings)
	if err != nil {
		t.Fatal(err)
	}
	err = d.(connector.Conn).Send(prompt, connector.Outgoing{
		ID: "key_1", Body: []byte(`{"to":"` + cmp.Or(s.to, "ada@example.com") + `","subject":"s","text":"t","html":"<p>t"}`),
		Patience: func(*connector.Fault) context.Context { return patient },
	})
	listener.Close()
	return <-transcript, err
}

func (s script) serve(listener net.Listener, clocks map[string]func()) string {
	conn, err := listener.Accept()
	if err != nil {
		return ""
	}
	defer conn.Close()
	var heard strings.Builder
	text := textproto.NewConn(struct {
		io.Reader
		io.WriteCloser
	}{io.TeeReader(conn, &heard), conn})
	usual := map[string]string{"": "220 ready", "EHLO": "250-hello\r\n250 AUTH PLAIN", "AUTH": "235 ok", "DATA": "354 go on", "*": "501 no", "QUIT": "221 bye"}
	for verb := ""; err == nil && (verb != s.step || s.reply != hangUp); {
		answer := cmp.Or(map[string]string{s.step: s.reply}[verb], usual[verb], "250 ok")
		if clocks[answer] != nil {
			clocks[answer]()
		}
		if answer != silent {
			_ = text.PrintfLine("%s", cmp.Or(map[string]string{late: "250 at last"}[answer], answer))
		}
		if strings.HasPrefix(answer, "354") {
			_, err = text.ReadDotBytes()
			verb = "."
		} else {
			verb, err = text.ReadLine()
			verb, _, _ = strings.Cut(verb, " ")
		}
	}
	return heard.String()
}

// verdict is the kind, the class and the flags of an error. One that the runner takes for the network's has no kind.
func verdict(err error) string {
	fault, _ := errors.AsType[*connector.Fault](err)
	f := cmp.Or(fault, &connector.Fault{})
	return strings.Join(strings.Fields(strings.Join([]string{
		string(f.Kind), connector.ClassOf(err), map[bool]string{true: "maybe_sent"}[f.MaybeSent], []string{"", "likely", "unsure"}[f.Certainty],
	}, " ")), " ")
}

func TestEachStepHasItsOutcome(t *testing.T) {
	for _, c := range [][3]string{
		{"QUIT", hangUp, ""},
		{"QUIT", silent, ""},
		{"", "554 no service here", "unavailable smtp_554"},
		{"", "421 Too many concurrent SMTP connections", "throttled smtp_421"},
		{"", hangUp, "connection"},
		{"EHLO", "250-hello\r\n250-AUTH PLAIN\r\n250 SIZE 100", "permanent too_large"},
		{"AUTH", "535 wrong for ada", "unavailable auth"},
		{"AUTH", "454 later", "unavailable auth"},
		{"MAIL", "530 log in first", "unavailable auth"},
		{"MAIL", "421 going down", "unavailable smtp_421"},
		{"MAIL", "550 5.4.5 Daily user sending quota exceeded", "unavailable smtp_550"},
		{"MAIL", "451 no", "unavailable smtp_451"},
		{"MAIL", "454 Throttling failure: Maximum sending rate exceeded.", "throttled smtp_454"},
		{"RCPT", "450 ada@example.com is greylisted", "transient smtp_450"},
		{"RCPT", "550 ada@example.com is unknown", "permanent smtp_550"},
		{"RCPT", hangUp, "connection"},
		{"DATA", hangUp, "connection"},
		{"DATA", silent, "timeout"},
		{".", "451 try again", "transient smtp_451 unsure"},
		{".", "552 too large", "permanent smtp_552"},
		{".", "554 5.7.1 Rejected by policy", "permanent smtp_554 unsure"},
		{".", "554 Transaction failed: Configuration set 'prod' does not exist.", "permanent smtp_554 unsure"},
		{".", "554 5.7.1 Message rejected under suspicion of SPAM", "permanent smtp_554 likely"},
		{".", late, ""},
		{".", hangUp, "unavailable connection maybe_sent"},
		{".", silent, "unavailable timeout maybe_sent"},
		{".", "2", "unavailable connection maybe_sent"},
	} {
		_, err := script{step: c[0], reply: c[1]}.run(t)
		if fault, _ := errors.AsType[*connector.Fault](err); verdict(err) != c[2] || fault != nil && strings.Contains(fault.Failure.Error, "ada") {
			t.Errorf("%q to %q: %s (%v)", c[1], c[0], verdict(err), err)
		}
	}
}

// The replies are modelled on those of Postfix, Exim, SES, Gmail, Microsoft 365 and SendGrid.
func TestARefusalIsClassedByWhoseFaultItIs(t *testing.T) {
	for want, replies := range map[delivery.Kind][]string{
		delivery.Unavailable: {
			"554 5.7.1 <ada@example.com>: Relay access denied", "550 relay not permitted", "553 5.7.1 <shop@example.com>: Sender address rejected: not owned by user",
			"504 5.5.2 <box>: Helo command rejected: need fully-qualified hostname", "554 Message rejected: Email address is not verified.",
			"550 5.4.5 Daily user sending limit exceeded", "554 5.2.252 SendAsDenied", "550 The from address does not match a verified Sender Identity",
			"554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException", "452 4.3.1 Insufficient system storage",
			"550 5.7.26 Unauthenticated email is not accepted", "554 5.7.1 Service unavailable; blocked using zen.spamhaus.org",
			"550 5.7.1 Your account has been suspended for sending spam", "550 5.1.1 <shop@example.com>: Sender address rejected: User unknown",
		},
		delivery.Throttled: {
			"454 Throttling failure: Daily message quota exceeded.", "432 4.3.2 Concurrent connections limit exceeded", "550 5.7.0 Too many emails per second",
			"450 4.7.1 Error: too much mail from 192.0.2.1", "451 4.7.1 Ratelimit exceeded",
		},
		delivery.Transient: {"452 4.2.2 The account is over quota", "450 4.2.1 The user is receiving mail too quickly"},
		delivery.Permanent: {
			"550 5.1.1 <ada@example.com>: Recipient address rejected: User unknown in relay recipient table", "550 <sender@relay.example> no such user",
			"552 5.2.2 Mailbox full", "554 Transaction failed: Illegal address", "550 Requested action not taken: mailbox unavailable",
			"550 5.4.1 Recipient address rejected: Access denied", "550 Domain sender-tools.example does not exist", "552 5.2.2 Mailbox full: too many messages",
		},
	} {
		for _, reply := range replies {
			for _, step := range []string{"RCPT", "."} {
				if _, err := (script{step: step, reply: reply}).run(t); verdict(err) != string(want)+" smtp_"+reply[:3] {
					t.Errorf("%q to %q is %s, and not %s", reply, step, verdict(err), want)
				}
			}
		}
	}
}

func TestNothingGoesInTheClearUnasked(t *testing.T) {
	if _, err := (script{settings: smtp.Settings{Endpoint: connector.Endpoint{TLS: &connector.TLS{}}}}).run(t); connector.ClassOf(err) != "tls" {
		t.Error(err)
	}
}

func TestDomainsAreEncoded(t *testing.T) {
	heard, err := script{to: "ada@Bücher.example", settings: smtp.Settings{From: "shop@läden.example", EHLOName: "mail.läden.example"}}.run(t)
	for _, want := range []string{
		"EHLO mail.xn--lden-loa.example\r\n", "MAIL FROM:<shop@xn--lden-loa.example>\r\n", "RCPT TO:<ada@xn--bcher-kva.example>\r\n",
		"To: <ada@xn--bcher-kva.example>", "<key_1@xn--lden-loa.example>",
	} {
		if err != nil || !strings.Contains(heard, want) {
			t.Errorf("%q is not in %q (%v)", want, heard, err)
		}
	}
}

func TestSMTPUTF8IsAskedForOnlyWhereItIsNeeded(t *testing.T) {
	const offer = "250-hello\r\n250-AUTH PLAIN\r\n250 SMTPUTF8"
	for _, c := range []struct {
		script
		asks    bool
		verdict string
	}{
		{script{step: "EHLO", reply: offer, to: "jörg@example.com"}, true, ""},
		{script{step: "EHLO", reply: offer, to: "ada@bücher.example"}, false, ""},
		{script{to: "jörg@example.com"}, false, "permanent smtputf8"},
		{script{settings: smtp.Settings{From: "jörg@example.com"}}, false, "unavailable smtputf8"},
	} {
		if heard, err := c.run(t); strings.Contains(heard, " SMTPUTF8") != c.asks || verdict(err) != c.verdict {
			t.Errorf("%+v: %v after %q", c, err, heard)
		}
	}
}
