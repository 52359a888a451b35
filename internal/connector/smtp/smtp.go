// Package smtp sends deliveries as e-mail.
package smtp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/mail"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/refuse"
)

// Settings are those of the config file.
type Settings struct {
	connector.Endpoint
	From      string `json:"from" minLength:"1" doc:"The address of the sender."`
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
	if d.from, err = mail.ParseAddress(s.From); err != nil {
		return nil, refuse.Invalid("from", "must be like shop@example.com, or Shop <shop@example.com>")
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
	return d.session(ctx, func(*smtp.Client) error { return nil })
}

func (d *driver) Send(ctx context.Context, m connector.Outgoing) error {
	letter, err := compose(d.from, m.ID, m.Body)
	if err != nil {
		return connector.Refusal(delivery.Permanent, connector.ClassBadPayload, "%v", err)
	}
	return d.session(ctx, func(c *smtp.Client) error { return letter.send(c) })
}

// session greets, secures and logs in. Whatever fails in that is the fault of no message.
func (d *driver) session(ctx context.Context, use func(*smtp.Client) error) error {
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
	defer context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Unix(1, 0)) })()
	c, err := d.greet(socket, trust)
	if err != nil {
		return beforeAnyMessage("", err)
	}
	if err := d.logIn(c); err != nil {
		return beforeAnyMessage(connector.ClassAuth, err)
	}
	err = use(c)
	_ = socket.SetReadDeadline(time.Now().Add(quitTime))
	_ = c.Quit() // the outcome is known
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
	host, _ := os.Hostname()
	if err := c.Hello(cmp.Or(host, "localhost")); err != nil || d.url.Scheme == "smtps" || d.Plaintext {
		return c, err
	}
	if offered, _ := c.Extension("STARTTLS"); !offered {
		return nil, connector.Refusal(delivery.Unavailable, "tls", "the server offers no STARTTLS; to send in the clear, set plaintext: true")
	}
	return c, c.StartTLS(trust)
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

// beforeAnyMessage quotes no answer to a login, which could repeat the password in base64.
func beforeAnyMessage(class string, err error) error {
	reply, answered := errors.AsType[*textproto.Error](err)
	switch {
	case !answered:
		return err
	case class == connector.ClassAuth:
		return connector.Refusal(delivery.Unavailable, class, "the server refuses the login with %d", reply.Code)
	}
	return connector.Refusal(delivery.Unavailable, classOf(reply), "the server refuses the connection with %d %s", reply.Code, reply.Msg)
}

func classOf(reply *textproto.Error) string { return "smtp_" + strconv.Itoa(reply.Code) }

// judge reads the reply to a step of one message, by RFC 5321. Its text may have the address.
func judge(step string, err error) error {
	reply, answered := errors.AsType[*textproto.Error](err)
	if !answered {
		return err
	}
	kind, class := delivery.Transient, classOf(reply)
	switch {
	case reply.Code == 421: // it is closing the connection
		kind = delivery.Unavailable
	case reply.Code == 530: // it wants a login, or TLS: RFC 4954
		kind, class = delivery.Unavailable, connector.ClassAuth
	case reply.Code >= 500:
		kind = delivery.Permanent
	}
	return connector.Refusal(kind, class, "the server refuses %s with %d", step, reply.Code).Quoting(reply.Msg)
}
