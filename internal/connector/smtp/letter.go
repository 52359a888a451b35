package smtp

import (
	"bytes"
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/limit"
)

// payload is all that a payload can say of a message. Its other fields may be for other subscribers.
type payload struct {
	// To is one address. With several, a server could refuse some, and a retry would repeat the others.
	To      string `json:"to"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
	HTML    string `json:"html"`
}

type letter struct {
	sender, recipient string
	data              bytes.Buffer
}

// compose quotes nothing of the payload in its errors.
func compose(from *mail.Address, key string, body []byte) (*letter, error) {
	var p payload
	if json.Unmarshal(body, &p) != nil {
		return nil, errors.New("the payload must be an object whose to, subject, text and html are strings, each given once")
	}
	m := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	to, err := mail.ParseAddress(p.To)
	switch {
	case err != nil || len(p.To) > limit.Subject || strings.ContainsFunc(p.To+to.Name, unicode.IsControl):
		return nil, errors.New("the payload's to must be one address, such as ada@example.com")
	case p.Subject == "" || len(p.Subject) > limit.Subject:
		return nil, fmt.Errorf("the payload needs a subject, of %d bytes at most", limit.Subject)
	case p.Text == "" && p.HTML == "":
		return nil, errors.New("the payload needs a text, or html")
	}
	m.FromMailAddress(from)
	m.ToMailAddress(to)
	m.Subject(strings.Join(strings.FieldsFunc(p.Subject, unicode.IsControl), " "))
	m.SetMessageIDWithValue(key + from.Address[strings.LastIndex(from.Address, "@"):])
	if p.Text != "" {
		m.AddAlternativeString(gomail.TypeTextPlain, p.Text)
	}
	if p.HTML != "" {
		m.AddAlternativeString(gomail.TypeTextHTML, p.HTML)
	}
	l := &letter{sender: path(from), recipient: path(to)}
	_, err = m.WriteTo(&l.data)
	return l, err
}

// path is an address as the envelope has it: without a name, in angle brackets, and quoted if need be.
func path(a *mail.Address) string { return (&mail.Address{Address: a.Address}).String() }

func (l *letter) send(c *smtp.Client) error {
	if err := c.Mail(l.sender); err != nil {
		return judge("the sender", err)
	}
	if err := c.Rcpt(l.recipient); err != nil {
		return judge("the recipient", err)
	}
	w, err := c.Data()
	if err == nil {
		_, err = l.data.WriteTo(w)
	}
	if err != nil {
		return judge("the message", err)
	}
	// Close sends the final dot. From then on the server may have taken the message, whether or not it gets to say so.
	err = judge("the message", w.Close())
	if _, answered := errors.AsType[*connector.Fault](err); err != nil && !answered {
		return connector.MaybeSent(err)
	}
	return err
}
