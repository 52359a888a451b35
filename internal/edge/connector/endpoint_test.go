package connector_test

import (
	"testing"

	"github.com/reknock/reknock/internal/edge/connector"
)

func TestWhatIsPastedAroundAConnectorsURLIsLeftOut(t *testing.T) {
	const meant = "amqp://broker.invalid/vhost"
	for _, url := range []string{meant + " ", " " + meant + "\n", meant + "\u200b", `"` + meant + `"`, "'" + meant + "' "} {
		if u, err := (&connector.Endpoint{URL: url}).Parse("amqp"); err != nil || u.String() != meant {
			t.Errorf("%q reads as %v (%v)", url, u, err)
		}
	}
}
