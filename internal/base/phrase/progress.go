package phrase

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/reknock/reknock/internal/base/clean"
)

// Progress is what a worker has reported, for a person.
type Progress struct {
	Text string
	// Percent is from 0 to 100, if the value tells how far the work is.
	Percent *float64
}

// ProgressOf reads a number as a percentage, and an object with done and total as a share. Any other value is only text.
func ProgressOf(value json.RawMessage) Progress {
	var percent *float64
	var share struct {
		Done, Total *float64
	}
	var text string
	switch {
	case json.Unmarshal(value, &percent) == nil && percent != nil && *percent >= 0 && *percent <= 100:
		return Progress{fmt.Sprintf("%d%%", int(*percent)), percent}
	case json.Unmarshal(value, &share) == nil && share.Done != nil && share.Total != nil && *share.Total > 0:
		return Progress{plain(*share.Done) + " of " + plain(*share.Total), new(100 * min(max(*share.Done / *share.Total, 0), 1))}
	case json.Unmarshal(value, &text) == nil:
		return Progress{Text: clean.Line(text, 3*len(text))}
	}
	return Progress{Text: clean.JSON(string(value))}
}

func plain(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
