// Package smtp sends deliveries as e-mail.
package smtp

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/mail"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// Settings are those of the config file.
type Settings struct {
	connector.Endpoint
	From      string `json:"from" minLength:"1" doc:"The address of the sender."`
	EHLOName  string `json:"ehlo_name,omitzero" doc:"What Reknock calls itself in EHLO. Default: the machine's name if that has a domain, or else its address."`
	Plaintext bool   `json:"plaintext,omitzero" doc:"For a relay close by that has no STARTTLS."`
}

// driver is its own Conn. Each message has a connection to itself, so one that breaks leaves doubt about no other.
type driver struct {
	Settings
	url  *url.URL
	from *mail.Address
}

// New checks the settings, and does not connect yet.
func New(s Settings) (_ connector.Driver, err error) {
	d := &driver{Settings: s}
	if d.url, err = d.Parse("smtp"); err != nil {
		return nil, err
	}
	if d.from, err = parseAddress(s.From); err != nil {
		return nil, refuse.Invalid("from", "must be like shop@example.com, or Shop <shop@example.com>")
	}
	if d.EHLOName, err = asciiDomain(clean.Unquote(s.EHLOName)); err != nil {
		return nil, refuse.Invalid("ehlo_name", "must be like mail.example.com, or [192.0.2.1]")
	}
	if s.Plaintext && (d.url.Scheme == "smtps" || s.TLS != nil) {
		return nil, refuse.Invalid("plaintext", "cannot go with smtps:// or with tls; leave one out")
	}
	return d, nil
}

func (*driver) Check(to client.Destination) error {
	if to.To != "" || to.Exchange != "" {
		return refuse.Invalid("to", "and exchange are not for SMTP: each payload names its recipient")
	}
	return nil
}

func (d *driver) Dial(context.Context) (connector.Conn, error) { return d, nil }

func (*driver) Broken() bool { return false }

func (*driver) Close() {}

func (d *driver) Ping(ctx context.Context) error {
	return d.session(ctx, func(*session) error { return nil })
}

func (d *driver) Send(ctx context.Context, m connector.Outgoing) error {
	letter, err := compose(d.from, m.ID, m.Body)
	if err != nil {
		return connector.Refusal(delivery.Permanent, connector.ClassBadPayload, "%v", err)
	}
	return d.session(ctx, func(s *session) error { return letter.send(s, m.Patience) })
}

// session is a connection that is ready for a message.
type session struct {
	*smtp.Client
	socket  net.Conn
	unbound func() bool
}

// bind has calls fail once ctx ends, in the place of the context that it was bound to.
func (s *session) bind(ctx context.Context) {
	s.unbound()
	s.unbound = context.AfterFunc(ctx, func() { _ = s.socket.SetDeadline(time.Unix(1, 0)) })
}

// session greets, secures and logs in. Whatever fails in that is the fault of no message.
func (d *driver) session(ctx context.Context, use func(*session) error) error {
	trust, err := d.TLS.Config(d.url.Hostname())
	if err != nil {
		return err
	}
	port := map[string]string{"smtp": "587", "smtps": "465"}[d.url.Scheme]
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(d.url.Hostname(), cmp.Or(d.url.Port(), port)))
	if err != nil {
		return err
	}
	defer socket.Close()
	s := &session{socket: socket, unbound: func() bool { return false }}
	s.bind(ctx)
	defer func() { s.unbound() }()
	if s.Client, err = d.greet(socket, trust); err != nil {
		return judge(stepConnection, err)
	}
	if err := d.logIn(s.Client); err != nil {
		return judge(stepLogin, err)
	}
	err = use(s)
	_ = socket.SetDeadline(time.Now().Add(quitTime))
	_ = s.Quit() // the outcome is known
	return err
}

// quitTime keeps a slow goodbye from holding up an outcome.
const quitTime = 50 * time.Millisecond

func (d *driver) greet(socket net.Conn, trust *tls.Config) (*smtp.Client, error) {
	if d.url.Scheme == "smtps" {
		socket = tls.Client(socket, trust)
	}
	c, err := smtp.NewClient(socket, d.url.Hostname())
	if err != nil {
		return nil, err
	}
	if err := c.Hello(cmp.Or(d.EHLOName, ownName(socket))); err != nil || d.url.Scheme == "smtps" || d.Plaintext {
		return c, err
	}
	if offered, _ := c.Extension("STARTTLS"); !offered {
		return nil, connector.Refusal(delivery.Unavailable, "tls", "the server offers no STARTTLS; to send in the clear, set plaintext: true")
	}
	return c, c.StartTLS(trust)
}

// ownName is an address literal if the machine has no full name, as RFC 5321 asks. Servers refuse the bare name of a container.
func ownName(socket net.Conn) string {
	if host, _ := os.Hostname(); strings.Contains(host, ".") {
		return host
	}
	address := socket.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap().WithZone("")
	if address.Is6() {
		return "[IPv6:" + address.String() + "]"
	}
	return "[" + address.String() + "]"
}

func (d *driver) logIn(c *smtp.Client) error {
	_, names := c.Extension("AUTH")
	offered := strings.Fields(strings.ToUpper(names))
	switch {
	case d.Username == "":
		return nil
	case slices.Contains(offered, "PLAIN"):
		return c.Auth(smtp.PlainAuth("", d.Username, d.Password, d.url.Hostname(), d.Plaintext))
	case slices.Contains(offered, "LOGIN"):
		return c.Auth(smtp.LoginAuth(d.Username, d.Password, d.url.Hostname(), d.Plaintext))
	case slices.Contains(offered, "CRAM-MD5"):
		return c.Auth(smtp.CRAMMD5Auth(d.Username, d.Password))
	}
	return connector.Refusal(delivery.Unavailable, connector.ClassAuth, "the server offers none of the logins PLAIN, LOGIN and CRAM-MD5")
}
