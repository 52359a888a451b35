package metrics_test

import (
	"testing"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }
