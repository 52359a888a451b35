package delivery

import (
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
)

const idPrefix = "dlv_"

// ID names a delivery. Ids grow in publish order and are never used again.
type ID int64

func (id ID) String() string { return idPrefix + strconv.FormatInt(int64(id), 10) }

// ParseID reads what ID.String wrote.
func ParseID(s string) (ID, bool) {
	n, err := strconv.ParseInt(strings.TrimPrefix(s, idPrefix), 10, 64)
	return ID(n), err == nil && n > 0 && ID(n).String() == s
}

const (
	keyPrefix = "key_"
	halfKey   = 16 // characters, of six bits each
)

// DigestLetters are those that a digest is made of.
const DigestLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

// Key is the idempotency key: the same on every attempt and redrive, and the
// same again if the event is published to a rebuilt store. Providers remember
// keys, so this derivation must never change.
//
// The first half depends on the event alone. A key can thus be traced to its
// event without an index entry per delivery.
func (d *Delivery) Key() string { return d.keyAfter(d.Rekeys) }

// Had reports whether key is the delivery's, or was before a correction.
func (d *Delivery) Had(key string) bool {
	for rekeys := range d.Rekeys + 1 {
		if d.keyAfter(rekeys) == key {
			return true
		}
	}
	return false
}

func (d *Delivery) keyAfter(rekeys int) string {
	pair := d.EventID + "\x00" + d.Queue
	if rekeys > 0 {
		pair += "\x00" + strconv.Itoa(rekeys)
	}
	return keyPrefix + EventDigest(d.EventID) + digest(pair)
}

// EventDigest is the half of a key that stands for its event.
func EventDigest(eventID string) string { return digest(eventID) }

// EventDigestIn returns that half of a key, or "" if it is no key.
func EventDigestIn(key string) string {
	if halves, ok := strings.CutPrefix(key, keyPrefix); ok && len(halves) == 2*halfKey && strings.Trim(halves, DigestLetters) == "" {
		return halves[:halfKey]
	}
	return ""
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:halfKey*6/8])
}

// Receipt proves a lease. Its token is random, so that a receipt can neither be
// guessed nor match an attempt of a store that was restored from a backup.
type Receipt struct {
	Delivery ID
	Attempt  int
	Token    uint64
}

func (r Receipt) String() string {
	return string(r.appendText(make([]byte, 0, usualReceipt)))
}

const usualReceipt = 48 // bytes

func (r Receipt) appendText(text []byte) []byte {
	text = strconv.AppendInt(append(text, idPrefix...), int64(r.Delivery), 10)
	text = strconv.AppendInt(append(text, '.'), int64(r.Attempt), 10)
	return strconv.AppendUint(append(text, '.'), r.Token, 36)
}

// ParseReceipt reads what Receipt.String wrote.
func ParseReceipt(s string) (Receipt, bool) {
	id, rest, _ := strings.Cut(strings.TrimPrefix(s, idPrefix), ".")
	attempt, token, _ := strings.Cut(rest, ".")
	// What cannot be read is not written back the same.
	var r Receipt
	n, _ := strconv.ParseInt(id, 10, 64)
	r.Delivery = ID(n)
	r.Attempt, _ = strconv.Atoi(attempt)
	r.Token, _ = strconv.ParseUint(token, 36, 64)
	return r, n > 0 && string(r.appendText(make([]byte, 0, usualReceipt))) == s
}
