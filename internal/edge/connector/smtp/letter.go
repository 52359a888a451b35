package smtp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	gomail "github.com/wneessen/go-mail"
	"golang.org/x/net/idna"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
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
	to, err := parseAddress(p.To)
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

// parseAddress encodes the domain, which any server can then read. For the part before it there is no such form.
func parseAddress(text string) (*mail.Address, error) {
	a, err := mail.ParseAddress(text)
	if err != nil {
		return nil, err
	}
	at := strings.LastIndex(a.Address, "@") + 1
	domain, err := asciiDomain(a.Address[at:])
	a.Address = a.Address[:at] + domain
	return a, err
}

func asciiDomain(domain string) (string, error) {
	if isPlain(domain) {
		return domain, nil
	}
	return idna.Lookup.ToASCII(domain)
}

func isPlain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// path is an address as the envelope has it: without a name, in angle brackets, and quoted if need be.
func path(a *mail.Address) string { return (&mail.Address{Address: a.Address}).String() }

// check refuses what the server has said that it cannot take.
func (l *letter) check(s *session) error {
	utf8Offered, _ := s.Extension("SMTPUTF8")
	_, size := s.Extension("SIZE")
	switch most, _ := strconv.Atoi(size); {
	case !utf8Offered && needsUTF8(l.sender):
		return connector.Refusal(delivery.Unavailable, "smtputf8", "the server offers no SMTPUTF8, which the address in from needs")
	case !utf8Offered && needsUTF8(l.recipient):
		return connector.Refusal(delivery.Permanent, "smtputf8", "the server offers no SMTPUTF8, which the recipient's address needs")
	case most > 0 && l.data.Len() > most:
		return connector.Refusal(delivery.Permanent, connector.ClassTooLarge, "the message has %d bytes, and the server takes %d", l.data.Len(), most)
	}
	return nil
}

func needsUTF8(address string) bool { return utf8.RuneCountInString(address) < len(address) }

func (l *letter) send(s *session, patience func(*connector.Fault) context.Context) error {
	if err := l.check(s); err != nil {
		return err
	}
	s.SkipSMTPUTF8(!needsUTF8(l.sender + l.recipient)) // or the next server, if it has none, could not be sent the message
	if err := s.Mail(l.sender); err != nil {
		return judge(stepSender, err)
	}
	if err := s.Rcpt(l.recipient); err != nil {
		return judge(stepRecipient, err)
	}
	w, err := s.Data()
	if err == nil {
		_, err = l.data.WriteTo(w)
	}
	if err != nil {
		return judge(stepMessage, err)
	}
	// Close sends the final dot. From then on the server may have taken the message, whether or not it gets to say so.
	s.bind(patience(nil))
	err = judge(stepMessage, w.Close())
	if err != nil && !connector.Answered(err) {
		return connector.MaybeSent(err)
	}
	return err
}
