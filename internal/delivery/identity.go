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

// Key is the idempotency key: the same on every attempt and redrive, and the
// same again if the event is published to a rebuilt store. Providers remember
// keys, so this derivation must never change.
//
// The first half depends on the event alone. A key can thus be traced to its
// event without an index entry per delivery.
func (d *Delivery) Key() string {
	const half = 12
	event := sha256.Sum256([]byte(d.EventID))
	pair := sha256.Sum256([]byte(d.EventID + "\x00" + d.Queue))
	return "key_" + base64.RawURLEncoding.EncodeToString(append(event[:half], pair[:half]...))
}

// Receipt proves a lease. Its token is random, so that a receipt can neither be
// guessed nor match an attempt of a store that was restored from a backup.
type Receipt struct {
	Delivery ID
	Attempt  int
	Token    uint64
}

func (r Receipt) String() string {
	return r.Delivery.String() + "." + strconv.Itoa(r.Attempt) + "." + strconv.FormatUint(r.Token, 36)
}

// ParseReceipt reads what Receipt.String wrote.
func ParseReceipt(s string) (Receipt, bool) {
	parts := strings.SplitN(s, ".", 3)
	if len(parts) != 3 {
		return Receipt{}, false
	}
	id, ok := ParseID(parts[0])
	attempt, attemptErr := strconv.Atoi(parts[1])
	token, tokenErr := strconv.ParseUint(parts[2], 36, 64)
	return Receipt{id, attempt, token}, ok && attemptErr == nil && tokenErr == nil
}
