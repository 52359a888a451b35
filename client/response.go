package client

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// CheckResponse returns nil for a 2xx, and otherwise the [Failure] that the server would record
// had it pushed to that endpoint itself. It leaves the body alone, which may quote the payload.
func CheckResponse(response *http.Response) error {
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	return &Failure{
		Kind:       kindOf(status),
		Class:      "http_" + strconv.Itoa(status),
		Err:        errors.New(strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))),
		RetryAfter: retryAfter(response.Header),
		// The gateway stopped waiting; what is behind it may have carried on.
		MaybeSent: status == http.StatusGatewayTimeout,
	}
}

func kindOf(status int) Kind {
	switch status {
	case http.StatusTooManyRequests:
		return Throttled
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly:
		return Transient
	// With these, as with a redirect, it is the endpoint that is wrong and not the message.
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return Unavailable
	}
	switch status / 100 {
	case 3:
		return Unavailable
	case 4:
		return Permanent
	}
	return Transient
}

var secondsForm = regexp.MustCompile(`^\d+(\.\d+)?$`)

// retryAfter reads the header as seconds or as an HTTP date, and is zero for anything else.
func retryAfter(header http.Header) time.Duration {
	value := strings.TrimSpace(header.Get("Retry-After"))
	var seconds float64
	if secondsForm.MatchString(value) {
		seconds, _ = strconv.ParseFloat(value, 64) // too large, it is +Inf
	} else if date, err := http.ParseTime(value); err == nil {
		now := time.Now()
		// A date is by the endpoint's clock, so measure it against that if the reply shows it.
		if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
			now = theirs
		}
		seconds = date.Sub(now).Seconds()
	}
	seconds = min(max(seconds, 0), longestDelay.Seconds())
	return time.Duration(math.Ceil(seconds*1000)) * time.Millisecond
}
