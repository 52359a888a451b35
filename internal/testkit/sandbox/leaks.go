package sandbox

import (
	"testing"

	"go.uber.org/goleak"
)

// Main is the TestMain of a package whose tests run in real time, where no synctest bubble
// watches them. It fails the package if a goroutine outlives the tests.
func Main(m *testing.M) { goleak.VerifyTestMain(m) }
