package api_test

import (
	"testing"

	"github.com/reknock/reknock/internal/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }
