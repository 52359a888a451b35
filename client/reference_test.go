package client

import (
	"fmt"
	"maps"
	"regexp"
	"testing"

	"github.com/reknock/reknock/internal/testkit/manual"
)

func TestTheReferenceHasEachErrorWithItsStatus(t *testing.T) {
	defined, listed := map[string]string{}, map[string]string{}
	for _, found := range regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(manual.Read(t, "client/error.go"), -1) {
		defined[found[1]] = fmt.Sprint(Code(found[1]).Status())
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (\\d+|None) \\|").FindAllStringSubmatch(manual.Read(t, "docs/reference/errors.md"), -1) {
		if listed[row[1]] = row[2]; row[2] == "None" {
			listed[row[1]] = "0"
		}
	}
	if !maps.Equal(defined, listed) || len(defined) < len(statusOf) {
		t.Errorf("the code has %v,\nand the page %v", defined, listed)
	}
}
