package client

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"time"
)

// Rate is a number of things in a second, a minute or an hour, written as 100/s, 600/m or 1000/h.
type Rate struct {
	count float64
	unit  string
}

var (
	rateForm  = regexp.MustCompile(`^(\d{1,9}(?:\.\d{1,3})?)/([smh])$`)
	rateUnits = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}
)

// ParseRate reads a Rate. It is above zero.
func ParseRate(s string) (Rate, error) {
	if parts := rateForm.FindStringSubmatch(s); parts != nil {
		if count, _ := strconv.ParseFloat(parts[1], 64); count > 0 { // the form leaves no room for an error
			return Rate{count, parts[2]}, nil
		}
	}
	return Rate{}, errors.New("must be a rate above zero, such as 100/s, 600/m or 1000/h")
}

// PerSecond returns the Rate that is nearest to n a second, to a tenth. One under 1/s is by the minute.
func PerSecond(n float64) Rate {
	switch {
	case n <= 0:
		return Rate{}
	case n < 1:
		return Rate{max(math.Round(n*600)/10, 0.1), "m"}
	}
	return Rate{math.Round(n*10) / 10, "s"}
}

// Interval is the time from one thing to the next, or 0 for the zero Rate.
func (r Rate) Interval() time.Duration {
	if r.count == 0 {
		return 0
	}
	return time.Duration(float64(rateUnits[r.unit]) / r.count)
}

func (r Rate) String() string { return strconv.FormatFloat(r.count, 'f', -1, 64) + "/" + r.unit }

// MarshalText implements encoding.TextMarshaler.
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rate) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRate(string(text))
	return err
}
