package client

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// From the Standard Webhooks specification.
	minSecret = 24
	maxSecret = 64

	tolerance   = 5 * time.Minute
	mostPayload = 1 << 20
)

// Pushed is a call that Reknock has made to a webhook. The signature covers Key and Payload, and not the rest.
type Pushed struct {
	Key       string // the idempotency key
	Payload   json.RawMessage
	EventID   string
	Topic     string
	Tenant    string
	Priority  int // 0 unless its publisher gave one
	Attempt   int
	MaybeSent bool
	Receipt   string // if the queue is settled by its consumer, for [Client.Wake]
}

// VerifyWebhook reads the body of an incoming call. It fails with CodeInvalidSignature
// unless that was signed with one of the secrets, within five minutes of now.
func VerifyWebhook(r *http.Request, secrets ...string) (none Pushed, _ error) {
	payload, err := io.ReadAll(io.LimitReader(r.Body, mostPayload+1)) // one that is cut off has no signature that fits
	if err != nil {
		return none, fmt.Errorf("cannot read the webhook's body: %w", err)
	}
	h := r.Header
	seconds, timeErr := strconv.ParseInt(h.Get("Webhook-Timestamp"), 10, 64)
	expected, err := signatures(h.Get("Webhook-Id"), seconds, payload, secrets)
	switch {
	case err != nil:
		return none, err
	case timeErr != nil || h.Get("Webhook-Id") == "":
		return none, badSignature("it lacks the header webhook-id or webhook-timestamp")
	case !anyEqual(expected, strings.Fields(h.Get("Webhook-Signature"))):
		return none, badSignature("no signature fits; check the secret, and that nothing has read the body before")
	case time.Since(time.Unix(seconds, 0)).Abs() > tolerance:
		return none, badSignature("its time is over five minutes from this machine's")
	}
	pushed := Pushed{Key: h.Get("Webhook-Id"), Payload: payload, Topic: h.Get("Reknock-Topic"), MaybeSent: h.Get("Reknock-Maybe-Sent") == "true"}
	pushed.Receipt = h.Get("Reknock-Receipt")
	pushed.EventID, _ = url.PathUnescape(h.Get("Reknock-Event-Id")) // what cannot be read is left empty
	pushed.Tenant, _ = url.PathUnescape(h.Get("Reknock-Tenant"))
	pushed.Priority, _ = strconv.Atoi(h.Get("Reknock-Priority"))
	pushed.Attempt, _ = strconv.Atoi(h.Get("Reknock-Attempt"))
	return pushed, nil
}

// SignWebhook sets the headers of Standard Webhooks as the server does, which also serves to test a receiver.
// There is a signature for each secret, so that a receiver can change its own at leisure.
func SignWebhook(header http.Header, key string, now time.Time, payload []byte, secrets ...string) error {
	all, err := signatures(key, now.Unix(), payload, secrets)
	if err != nil {
		return err
	}
	header.Set("Webhook-Id", key)
	header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	header.Set("Webhook-Signature", strings.Join(all, " "))
	return nil
}

func signatures(id string, seconds int64, payload []byte, secrets []string) (all []string, _ error) {
	if len(secrets) == 0 {
		return nil, invalid("secret", "is missing")
	}
	for _, secret := range secrets {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < minSecret || len(key) > maxSecret {
			return nil, invalid("secret", "must be whsec_ and 24 to 64 bytes in base64")
		}
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%d.", id, seconds)
		mac.Write(payload)
		all = append(all, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return all, nil
}

func anyEqual(expected, given []string) bool {
	for _, a := range expected {
		for _, b := range given {
			if hmac.Equal([]byte(a), []byte(b)) {
				return true
			}
		}
	}
	return false
}

func badSignature(why string) error {
	return &Error{Code: CodeInvalidSignature, Detail: "the webhook cannot be trusted: " + why}
}
