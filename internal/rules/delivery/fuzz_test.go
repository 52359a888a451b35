package delivery_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/base/limit"
	. "github.com/reknock/reknock/internal/rules/delivery"
)

func FuzzAnIDHasOneSpelling(f *testing.F) {
	for _, seed := range []string{"dlv_1", "1", "dlv_01", "dlv_+1", "dlv_0", "dlv_-1", "dlv_9223372036854775808"} {
		f.Add(seed, int64(math.MaxInt64))
	}
	f.Fuzz(func(t *testing.T, text string, n int64) {
		if id, ok := ParseID(text); ok && (id <= 0 || fmt.Sprint("dlv_", int64(id)) != text) {
			t.Errorf("%q reads as %s", text, id)
		}
		if id, ok := ParseID(ID(n).String()); ok != (n > 0) || ok && id != ID(n) {
			t.Errorf("%d comes back as %s, %v", n, id, ok)
		}
	})
}

func FuzzAReceiptHasOneSpelling(f *testing.F) {
	for _, seed := range []string{"dlv_1.1.z", "dlv_1.1", "dlv_1.1.z.z", "dlv_1.+1.z", "dlv_1.01.z", "dlv_1.1.Z", "dlv_1.1.0z"} {
		f.Add(seed, int64(7), uint16(3), uint64(math.MaxUint64))
	}
	f.Fuzz(func(t *testing.T, text string, id int64, attempt uint16, token uint64) {
		if r, ok := ParseReceipt(text); ok && r.String() != text {
			t.Errorf("%q reads as %s", text, r)
		}
		want := Receipt{Delivery: ID(id), Attempt: int(attempt), Token: token}
		if r, ok := ParseReceipt(want.String()); ok != (id > 0) || ok && r != want {
			t.Errorf("%s comes back as %s, %v", want, r, ok)
		}
	})
}

func FuzzAKeyLeadsToADigestOrToNothing(f *testing.F) {
	for _, seed := range []string{"", "key_", "key_" + strings.Repeat("a", 32), "key_a" + strings.Repeat("é", 15) + "a", "key_" + strings.Repeat("\x00", 32)} {
		f.Add(seed, "sms", uint8(1))
	}
	f.Fuzz(func(t *testing.T, text, queue string, rekeys uint8) {
		if half := EventDigestIn(text); half != "" {
			if data, err := base64.RawURLEncoding.DecodeString(half); err != nil || len(data) != 12 {
				t.Errorf("%q leads to %q, which is no digest", text, half)
			}
		}
		d := Delivery{EventID: text, Queue: queue}
		first := d.Key()
		d.Rekeys = int(rekeys)
		if key := d.Key(); EventDigestIn(key) != EventDigest(text) || !d.Had(key) || !d.Had(first) || (key == first) != (rekeys == 0) {
			t.Errorf("%s became %s after %d corrections", first, key, rekeys)
		}
	})
}

// passedOn is the traceparent that the standard has a receiver pass on, or "".
func passedOn(parent string) string {
	fields := strings.SplitN(parent, "-", 5)
	if len(fields) < 4 || fields[0] == "ff" || fields[0] == "00" && len(fields) > 4 || strings.Contains(parent, "\n") {
		return ""
	}
	var data []byte
	for i, size := range []int{1, 16, 8, 1} {
		if data, _ = hex.DecodeString(fields[i]); len(data) != size || hex.EncodeToString(data) != fields[i] || size > 1 && slices.Max(data) == 0 {
			return ""
		}
	}
	return fmt.Sprintf("00-%s-%s-0%d", fields[1], fields[2], data[0]%4)
}

func FuzzATraceIsWhatTheStandardPassesOn(f *testing.F) {
	const ids = "-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-"
	for _, seed := range []string{"", "00" + ids + "01", "00" + ids + "01-x", "01" + ids + "ff-x", "ff" + ids + "01", "00" + strings.ToUpper(ids) + "01"} {
		f.Add(seed, "a=1, b=2")
		f.Add(seed, "a=1\r\nb: 2")
	}
	f.Fuzz(func(t *testing.T, parent, state string) {
		wantParent, wantState := passedOn(parent), state
		if wantParent == "" || len(state) > limit.Trace || strings.ContainsFunc(state, func(r rune) bool { return r < ' ' || r > '~' }) {
			wantState = ""
		}
		if gotParent, gotState := NewTrace(parent, state).Parts(); gotParent != wantParent || gotState != wantState {
			t.Errorf("%q and %q read as %q and %q", parent, state, gotParent, gotState)
		}
	})
}
