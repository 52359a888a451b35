package sqs_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/edge/connector/sqs"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// These have what moto does not do, with answers written after the reference of the SQS API.

func driverOf(t *testing.T, answer http.HandlerFunc) connector.DeadLetterBroker {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	d, err := sqs.New(sqs.Settings{Region: "eu-west-1", Endpoint: server.URL, AccessKeyID: "dummy", SecretAccessKey: "dummy"})
	if err != nil {
		t.Fatal(err)
	}
	return d.(connector.DeadLetterBroker)
}

const queues = "https://sqs.example.com/123456789012/"

func TestEachErrorHasItsKindAndIsTriedOnce(t *testing.T) {
	for _, c := range []struct {
		status    int
		code      string
		kind      delivery.Kind
		class     string
		maybeSent bool
	}{
		{400, "RequestThrottled", delivery.Throttled, "throttled", false},
		{403, "ThrottlingException", delivery.Throttled, "throttled", false},
		{400, "InvalidMessageContents", delivery.Permanent, "bad_payload", false},
		{400, "QueueDoesNotExist", delivery.Unavailable, "unroutable", false},
		{400, "AccessDeniedException", delivery.Unavailable, "auth", false},
		{403, "SignatureDoesNotMatch", delivery.Unavailable, "auth", false},
		{400, "KmsDisabled", delivery.Unavailable, "refused", false},
		{400, "KMS.AccessDeniedException", delivery.Unavailable, "refused", false},
		{403, "OverLimit", delivery.Throttled, "throttled", false},
		{400, "InvalidParameterValue", delivery.Unavailable, "refused", false},
		{400, "MissingParameter", delivery.Unavailable, "refused", false},
		{500, "InternalFailure", delivery.Unavailable, "http_500", true},
		{0, "", delivery.Unavailable, "connection", true},
	} {
		var calls atomic.Int32
		conn, err := driverOf(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if calls.Add(1); c.status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(c.status)
			fmt.Fprintf(w, `{"__type":"com.amazonaws.sqs#%s","message":"the request had the token t0ken"}`, c.code)
		}).Dial(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		err = conn.Send(t.Context(), connector.Outgoing{To: queues + "orders", Body: []byte("1")})
		fault, _ := errors.AsType[*connector.Fault](err)
		f := cmp.Or(fault, &connector.Fault{})
		if f.Kind != c.kind || f.Class != c.class || f.MaybeSent != c.maybeSent || calls.Load() != 1 || c.class == "auth" && strings.Contains(f.Error(), "t0ken") {
			t.Errorf("%s: %+v after %d calls (%v)", c.code, f.Failure, calls.Load(), err)
		}
		if alive := conn.Ping(t.Context()) == nil; alive != (c.code == "AccessDeniedException") {
			t.Errorf("%s: alive is %v", c.code, alive)
		}
	}
}

func TestAParameterIsPermanentOnlyIfItIsTheMessages(t *testing.T) {
	for text, want := range map[string]string{
		"Message (user) attribute 'x' must contain a non-empty value of type 'String'.":                                "bad_payload",
		"One or more parameters are invalid. Reason: Message must be shorter than 1024 bytes.":                         "too_large",
		"The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided explicitly": "refused",
	} {
		conn, err := driverOf(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"__type":"com.amazonaws.sqs#InvalidParameterValue","message":%q}`, text)
		}).Dial(t.Context())
		if err == nil {
			err = conn.Send(t.Context(), connector.Outgoing{To: queues + "orders", Body: []byte("1")})
		}
		if connector.ClassOf(err) != want {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestADeadLetterNamesItsOriginAndNeedsRoomForAMark(t *testing.T) {
	var ten []string
	for i := range 10 {
		ten = append(ten, fmt.Sprintf(`"a%d":{"DataType":"Binary","BinaryValue":"/w=="}`, i))
	}
	message := func(attributes []string) string {
		return `{"MessageId":"m","Body":"1","MD5OfBody":"c4ca4238a0b923820dcc509a6f75849b","MessageAttributes":{` + strings.Join(attributes, ",") + `},"Attributes":{
			"ApproximateReceiveCount":"6","ApproximateFirstReceiveTimestamp":"1700000000000","DeadLetterQueueSourceArn":"arn:aws:sqs:eu-west-1:123456789012:billing"}}`
	}
	inbox, err := driverOf(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"QueueUrl":"%sdlq","Messages":[%s,%s]}`, queues, message(ten[1:]), message(ten))
	}).OpenDLQ(t.Context(), connector.Subscription{From: "dlq"})
	if err != nil {
		t.Fatal(err)
	}
	fetched, err := inbox.Fetch(t.Context(), 10)
	if err != nil {
		t.Fatal(err)
	}
	if d := fetched[0].Death; d.Origin != queues+"billing" || d.Count != 5 || d.First.Unix() != 1_700_000_000 || fetched[0].Unfit != "" || fetched[1].Unfit == "" {
		t.Errorf("%+v", fetched)
	}
}
