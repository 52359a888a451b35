package sqs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/api"
	"github.com/reknock/reknock/internal/edge/gate"
)

// kind is a sort of error, as AWS names it. The SDKs choose a class of exception by its shape,
// show the code that it had in the query protocol, and retry by that code or by the status.
type kind struct {
	shape, code string
	status      int
}

const (
	ofSQS     = "com.amazonaws.sqs#"
	ofService = "com.amazon.coral.service#"
	legacy    = "AWS.SimpleQueueService."
)

func plainKind(name string, status int) kind { return kind{ofSQS + name, name, status} }
func legacyKind(name string) kind            { return kind{ofSQS + name, legacy + name, http.StatusBadRequest} }

var (
	invalidParameter = kind{ofSQS + "InvalidParameterValueException", "InvalidParameterValue", http.StatusBadRequest}
	missingParameter = kind{ofSQS + "MissingRequiredParameterException", "MissingParameter", http.StatusBadRequest}
	noSuchQueue      = kind{ofSQS + "QueueDoesNotExist", legacy + "NonExistentQueue", http.StatusBadRequest}
	queueExists      = kind{ofSQS + "QueueNameExists", "QueueAlreadyExists", http.StatusBadRequest}

	invalidAttributeName  = plainKind("InvalidAttributeName", http.StatusBadRequest)
	invalidAttributeValue = plainKind("InvalidAttributeValue", http.StatusBadRequest)
	invalidContents       = plainKind("InvalidMessageContents", http.StatusBadRequest)
	invalidHandle         = plainKind("ReceiptHandleIsInvalid", http.StatusNotFound)
	noSuchResource        = plainKind("ResourceNotFoundException", http.StatusNotFound)
	throttled             = plainKind("RequestThrottled", http.StatusForbidden)

	unsupported    = legacyKind("UnsupportedOperation")
	notInFlight    = legacyKind("MessageNotInflight")
	emptyBatch     = legacyKind("EmptyBatchRequest")
	tooManyEntries = legacyKind("TooManyEntriesInBatchRequest")
	invalidEntryID = legacyKind("InvalidBatchEntryId")
	repeatedID     = legacyKind("BatchEntryIdsNotDistinct")
	batchTooLong   = legacyKind("BatchRequestTooLong")

	malformed     = kind{ofService + "SerializationException", "MalformedInput", http.StatusBadRequest}
	invalidAction = kind{ofService + "UnknownOperationException", "InvalidAction", http.StatusBadRequest}
	missingToken  = kind{ofService + "MissingAuthenticationTokenException", "MissingAuthenticationToken", http.StatusForbidden}
	unknownToken  = kind{ofService + "UnrecognizedClientException", "InvalidClientTokenId", http.StatusForbidden}
	accessDenied  = kind{ofService + "AccessDeniedException", "AccessDenied", http.StatusForbidden}
	internal      = kind{ofService + "InternalFailure", "InternalFailure", http.StatusInternalServerError}
	unavailable   = kind{ofService + "ServiceUnavailableException", "ServiceUnavailable", http.StatusServiceUnavailable}
)

// fault is an error in the words of SQS. Where programs are known to compare those, they are AWS's own.
type fault struct {
	kind
	message string
}

func (f *fault) Error() string { return f.message }

func (k kind) with(format string, args ...any) error { return &fault{k, fmt.Sprintf(format, args...)} }

// sendersFault is false where the same request may succeed later.
func (k kind) sendersFault() bool { return k.status < http.StatusInternalServerError && k != throttled }

var errNoQueue = noSuchQueue.with("The specified queue does not exist.")

func missing(parameter string) error {
	return missingParameter.with("The request must contain the parameter %s.", parameter)
}

func invalid(parameter string, value any, reason string) error {
	return invalidParameter.with("Value %.200s for parameter %s is invalid. Reason: %s", fmt.Sprint(value), parameter, reason)
}

func checkRange(parameter string, value, low, high int) error {
	if value < low || value > high {
		return invalid(parameter, value, fmt.Sprintf("Must be between %d and %d, if provided.", low, high))
	}
	return nil
}

// unreadable says where a request goes wrong, and quotes none of its values.
func unreadable(err error) error {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return malformed.with("The value at %.200q is not of the type that SQS takes there.", wrong.JSONPointer)
	}
	return malformed.with("The request is not a JSON object in which each name stands once.")
}

// kindOf has the kinds of the use cases' refusals. Any other is invalidParameter.
var kindOf = map[client.Code]kind{
	client.CodeMalformed:        malformed,
	client.CodeUnauthenticated:  unknownToken,
	client.CodeForbidden:        accessDenied,
	client.CodeWrongState:       unsupported,
	client.CodeManagedByConfig:  unsupported,
	client.CodeOverloaded:       throttled,
	client.CodeInternal:         internal,
	client.CodeStoreUnavailable: unavailable,
}

// parameterOf has SQS's names for the fields that those refusals blame.
var parameterOf = map[string]string{
	"sqs.dead_letter_queue": "RedrivePolicy",
	"sqs.tags":              "Tags",
	"headers":               "MessageAttributes",
	"tenant":                "MessageGroupId",
	"order_key":             "MessageGroupId",
	"visibility":            "VisibilityTimeout",
}

// translate returns nil for nil.
func (d *door) translate(r *http.Request, err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok || err == nil {
		return f
	}
	problem := api.Problem(r, err, d.Log)
	if problem.Code == client.CodeNotFound {
		return d.translate(r, errNoQueue)
	}
	text := problem.Detail
	if parameter, known := parameterOf[problem.Field]; known {
		text = parameter + strings.TrimPrefix(text, problem.Field)
	}
	return &fault{cmp.Or(kindOf[problem.Code], invalidParameter), text}
}

// Fail implements gate.Protocol.
func (d *door) Fail(w http.ResponseWriter, r *http.Request, err error) {
	f, side := d.translate(r, err), "Sender"
	if f.status >= http.StatusInternalServerError {
		side = "Receiver"
	}
	w.Header().Set("X-Amzn-Query-Error", f.code+";"+side)
	if f.kind == throttled || f.kind == unavailable {
		w.Header().Set("Retry-After", strconv.Itoa(refuse.RetryAfter(err)))
	}
	body, _ := json.Marshal(map[string]string{"__type": f.shape, "message": f.message}, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)) // strings always encode
	gate.Reply(w, f.status, contentType, body)
}
