package client

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

// fullLease has every field set, so that one which is added to Lease must be added to appendJSON and readQuickly too.
func fullLease(payload string) (lease Lease) {
	for field, value := range reflect.ValueOf(&lease).Elem().Fields() {
		switch v := value.Addr().Interface().(type) {
		case *string:
			*v = field.Name
		case *int:
			*v = 12
		case *bool:
			*v = true
		case *Time:
			*v = Time(time.UnixMilli(int64(1_900_000_000_007 + field.Index[0])).UTC())
		case *map[string]string:
			*v = map[string]string{"payload": `"},é`}
		case *json.RawMessage:
			*v = json.RawMessage(payload)
		default:
			panic("cannot fill " + field.Name)
		}
	}
	return lease
}

var payloads = []string{`1`, `null`, `"},\"]\\"`, `{ "a" : [1, {"receipt":"é"}],` + "\n" + `"b":{} }`, `[]`}

func TestWhatAServerWritesIsReadQuickly(t *testing.T) {
	want := Leases{Now: Time(time.UnixMilli(1_900_000_000_120).UTC())}
	for _, payload := range payloads {
		want.Items = append(want.Items, fullLease(payload))
	}
	data, err := want.MarshalJSON()
	var got Leases
	if err != nil || !readQuickly(append(data, '\n'), &got) || !reflect.DeepEqual(got, want) {
		t.Errorf("%s\nwas read as %+v (%v)", data, got, err)
	}
	var standard Leases
	if err := json.Unmarshal(data, &standard); err != nil || !reflect.DeepEqual(standard, want) {
		t.Errorf("%s\nwas read by encoding/json as %+v (%v)", data, standard, err)
	}
	for cut := range len(data) {
		if readQuickly(data[:cut], new(Leases)) {
			t.Errorf("took %s for a whole answer", data[:cut])
		}
	}
}

func FuzzAnswersAreReadAsByEncodingJSON(f *testing.F) {
	for _, payload := range payloads {
		data, _ := Leases{Items: []Lease{fullLease(payload)}}.MarshalJSON()
		f.Add(data)
	}
	for _, lease := range []string{`"event_id":"a\u003cb"`, `"event_id":"é"`, `"later":1`, `"attempt":1.5`, `"key":null`, `"payload": 1 `} {
		f.Add([]byte(`{"items":[{` + lease + `}]}`))
	}
	f.Add([]byte(`{"items":[]}`))
	f.Add(usualPublished)
	f.Add(usualSettled)
	f.Add([]byte(`{"items":[{"id":"a","duplicate":true,"deliveries":[]},{"error":{"code":"invalid"}},{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		readsAlike[Leases](t, data)
		readsAlike[Results[PublishResult]](t, data)
		readsAlike[Results[Settled]](t, data)
	})
}

func readsAlike[Answer any](t *testing.T, data []byte) (quickly bool) {
	var got, want Answer
	if quickly = readQuickly(data, &got); !quickly {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("gave up, and left %+v", got)
		}
	} else if err := json.Unmarshal(data, &want); json.Valid(data) && (err != nil || !reflect.DeepEqual(got, want)) {
		t.Errorf("got %+v, want %+v (%v)", got, want, err)
	}
	return quickly
}

var usualPublished, usualSettled = answerOf(
	PublishResult{Published: &Published{ID: "a", Deliveries: []DeliveryRef{{ID: "dlv_1", Queue: "sms"}, {ID: "dlv_2", Queue: "email"}}}},
	PublishResult{Published: &Published{ID: "b", Deliveries: []DeliveryRef{}}},
), answerOf(Settled{State: StateDelivered}, Settled{State: StateDead})

func answerOf[T any](items ...T) []byte {
	data, _ := json.Marshal(Results[T]{Items: items})
	return data
}

func TestTheUsualAnswersToBatchesAreReadQuickly(t *testing.T) {
	if !readsAlike[Results[PublishResult]](t, usualPublished) || !readsAlike[Results[Settled]](t, usualSettled) {
		t.Errorf("gave up on %s or on %s", usualPublished, usualSettled)
	}
}

func FuzzAnAckKeepsItsReceipt(f *testing.F) {
	for _, receipt := range []string{"dlv_1.1.x", `","outcome":"obsolete`, `\`, "\n", "é", ""} {
		f.Add(receipt, "")
	}
	f.Add("dlv_1.1.x", "a reason")
	f.Fuzz(func(t *testing.T, receipt, reason string) {
		ack := Ack{Receipt: receipt, Reason: reason}
		quick, _ := marshalSettlement(ack)
		usual, _ := marshalWith(ack, "op", []byte(`"ack"`))
		var got, want map[string]string
		if json.Unmarshal(quick, &got) != nil || json.Unmarshal(usual, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s", quick, usual)
		}
	})
}
