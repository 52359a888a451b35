package smtp

import (
	"cmp"
	"errors"
	"net/textproto"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// step is what a reply is to.
type step string

const (
	stepConnection step = "the connection"
	stepLogin      step = "the login"
	stepSender     step = "the sender"
	stepRecipient  step = "the recipient"
	stepMessage    step = "the message"
)

// rule says whose fault a reply with such words is. With no kind, it is the message's, and the reply's code says for how long.
type rule struct {
	words     *regexp.Regexp
	kind      delivery.Kind
	certainty connector.Certainty
}

// rules go by the enhanced code of RFC 3463 and by the words that servers use, and the first that matches holds. The step would
// not do: Postfix refuses a sender only at the recipient, and SES and Microsoft 365 only at the end of the message.
var rules = []rule{
	// These have the codes of a recipient, and are about the sender.
	{words: anyOf(`sender address`, `submission.*quota`), kind: delivery.Unavailable},
	// These have the words of a rate or a sender, and are about the recipient: "User unknown in relay recipient table".
	{words: anyOf(`^5\.1\.([1-46]|10) `, `^[45]\.2\.2 `, `^5\.4\.1 +recipient`, `receiving mail`, `recipient is`)},
	{words: aboutRate, kind: delivery.Throttled},
	{kind: delivery.Unavailable, words: anyOf(
		`^[45]\.(1\.[78]|3\.[0-35]|4\.5|2\.25\d|7\.([89]|2\d|5\d+|7\d\d)) `, `sender`, `from address`, `client host`, `helo`, `ehlo`, `relay`, `authenticat`,
		`not verified`, `not (allowed|authorized) to`, `(daily|hourly|monthly|sending) .*(limit|quota)`, `credits`, `your account`, `sending (is )?(paused|suspended|disabled)`,
		`(block|black|deny) ?list`, `blocked using`, `reputation`, `\b(spf|dkim|dmarc)\b`)},
	{words: anyOf(
		`^[45]\.2\.1 `, `gr[ae]y.?list`, `no such (user|recipient|address|mailbox)`, `(unknown|invalid|illegal|bad|unrouteable) (user|recipient|rcpt|address|mailbox)`,
		`(^|user|recipient|address|mailbox|domain)\s*(is )?(unknown|not found|invalid|disabled|full|unavailable|does ?n.t exist)`, `^5\.(2\.3|3\.4) `, `too (large|big|long)`, `\bsize\b`)},
	// A filter may well say this of all that one sender sends.
	{words: anyOf(`^5\.6\.\d+ `, `virus`, `malware`, `\bspam\b`, `content`, `attachment`), certainty: connector.Likely},
	{words: anyOf(``), certainty: connector.Unknown},
}

var aboutRate = anyOf(`throttling`, `rate.?limit`, `(sending|submission|message) rate`, `too (fast|quickly)`, `slow down`, `concurrent`,
	`too (many|much) (connections|e-?mails?|mails?|messages|requests)`, `connections? limit`, `^4\.7\.28 `)

// names are left out of a reply before it is read, so that an address or a domain such as relay.example decides nothing.
var names = regexp.MustCompile(`\S*(@|://)\S*|\b[a-z0-9.-]+\.[a-z]{2,}\b`)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)` + strings.Join(patterns, "|"))
}

// judge reads the reply to a step. It quotes no answer to a login, which could repeat the password in base64.
func judge(at step, err error) error {
	reply, answered := errors.AsType[*textproto.Error](err)
	if !answered {
		return err
	}
	kind, certainty := kindOf(at, reply.Code, names.ReplaceAllString(reply.Msg, ""))
	f := connector.Refusal(kind, "smtp_"+strconv.Itoa(reply.Code), "the server refuses %s with %d", at, reply.Code).With(certainty)
	if at == stepLogin && kind != delivery.Throttled || reply.Code == 530 { // it wants a login, or TLS: RFC 4954
		f.Class = connector.ClassAuth
	}
	switch at {
	case stepLogin:
	case stepConnection, stepSender: // the server has yet to hear of the message
		f.Failure.Error += " " + reply.Msg
	default:
		f.Reply = reply.Msg
	}
	return f
}

func kindOf(at step, code int, text string) (delivery.Kind, connector.Certainty) {
	if at != stepRecipient && at != stepMessage || code == 421 || code == 530 { // none of these can be about the message
		if aboutRate.MatchString(text) {
			return delivery.Throttled, connector.Certain
		}
		return delivery.Unavailable, connector.Certain
	}
	r := rules[slices.IndexFunc(rules, func(r rule) bool { return r.words.MatchString(text) })]
	if code < 500 {
		return cmp.Or(r.kind, delivery.Transient), r.certainty
	}
	return cmp.Or(r.kind, delivery.Permanent), r.certainty
}
