package connector

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/rules/delivery"
)

func FuzzAnEndpointsPasswordNeverShows(f *testing.F) {
	for _, seed := range [][2]string{{"", ""}, {"a@", ""}, {"12/", ""}, {"?", ""}, {"#", ""}, {"%zz", ""}, {"a@b/", ""}, {"a@", "?"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "s3cret"
		e := Endpoint{URL: "amqp://user:" + before + secret + after + "@broker.invalid/app"}
		u, err := e.Parse("amqp")
		if shown := fmt.Sprint(u, e.Username, err); strings.Contains(shown, secret) {
			t.Errorf("%q shows as %s", e.URL, shown)
		}
	})
}

func FuzzAMarkFitsOnlyWhatItWasMadeFor(f *testing.F) {
	f.Add("event", uint16(2), "body", "orders", "other")
	f.Add("", uint16(0), "", "https://sqs.invalid/1/orders", "orders")
	f.Fuzz(func(t *testing.T, event string, round uint16, body, queue, other string) {
		d := delivery.Delivery{EventID: event}
		want := mark{d.Key(), int(round), fingerprint(body), fingerprint(queueName(queue))}
		fits := func(header, body, origin string) bool {
			got, own := markOn(Incoming{Headers: map[string]string{markHeader: header}, Body: []byte(body), Death: Death{Origin: origin}})
			return own && got == want
		}
		if !fits(want.String(), body, queue) || fits(want.String(), other, queue) != (other == body) ||
			fits(want.String(), body, other) != (other == "" || queueName(other) == queueName(queue)) {
			t.Errorf("%s, of %q in %q, is misjudged against %q", want, body, queue, other)
		}
		if fits(other, body, queue) && !strings.Contains(other, want.key) {
			t.Errorf("%q passes for %s", other, want)
		}
	})
}
