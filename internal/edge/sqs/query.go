package sqs

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/reknock/reknock/internal/edge/gate"
)

var queuePath = regexp.MustCompile(`^/(\d{12}/[^/]+/?)?$`)

// isQuery reports whether a request is in the older protocol of SQS: it is signed for AWS, or is a form for the root or a queue's URL.
func isQuery(r *http.Request) bool {
	if strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-") {
		return true
	}
	postsForm := r.Method == http.MethodPost && strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded")
	return (postsForm || strings.Contains(r.URL.RawQuery, "Action=")) && queuePath.MatchString(r.URL.Path)
}

const queryRefusal = `<?xml version="1.0"?>
<ErrorResponse xmlns="http://queue.amazonaws.com/doc/2012-11-05/"><Error><Type>Sender</Type><Code>` + legacy + `UnsupportedOperation</Code><Message>` +
	"Reknock speaks the JSON protocol of SQS, and this client uses the older query protocol. Use an AWS SDK from November 2023 or later: " +
	"@aws-sdk/client-sqs 3.447.0 (and not aws-sdk 2), boto3 1.28.82, Java 2.21.19 or 1.12.585, Go service/sqs 1.28.0 or aws-sdk-go 1.47.7, " +
	"aws-sdk-sqs for Ruby 1.67.0, PHP 3.285.2, .NET 3.7.681.0, or newer." +
	`</Message></Error><RequestId>%s</RequestId></ErrorResponse>`

func refuseQuery(w http.ResponseWriter) {
	gate.Reply(w, http.StatusBadRequest, "text/xml", fmt.Appendf(nil, queryRefusal, w.Header().Get("X-Amzn-Requestid")))
}
