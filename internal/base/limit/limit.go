// Package limit holds every bound that Reknock puts on what clients send and on
// what it keeps for them. docs/reference/limits.md is generated from the comments here.
package limit

import "time"

const day = 24 * time.Hour

// Sizes, in bytes.
const (
	Payload        = 1 << 20          // a payload, or the result of a delivery or an effect
	Wrapped        = Payload*4/3 + 64 // the payload that holds a message of 1 MiB from an SQS client, if that is not JSON
	Progress       = 1 << 10          // the progress of an attempt, as JSON
	Request        = 16 << 20         // the body of a request
	Head           = 64 << 10         // a request's line and headers; past that the answer is a bare 431
	Carried        = 64 << 10         // a form of the console that is kept through a sign-in
	Claim          = 16 << 20         // the payloads and headers in one answer to consume
	Revealed       = 4 << 20          // the payloads in one answer to dlq/reveal
	PushBytes      = 64 << 20         // the payloads and headers of the pushes in flight on a node, of which one provider gets half at most
	ID             = 255              // an event id, entity, tenant, topic, request id, redrive id, order key, debounce key, replace key, key of an effect or name of a header, in printable UTF-8; a cron expression
	Name           = 128              // the name of a queue, provider, schedule or token, or the id of a bulk correction, in letters, digits, '.', '_' and '-'; a failure's class is cut to it
	Text           = 4 << 10          // an error or a reason is cut to it
	Stack          = 2 << 10          // the stack of an error is cut to it
	Trace          = 512              // a tracestate; a longer one is dropped
	URL            = 2 << 10          // a webhook's URL
	Header         = 8 << 10          // one static header of a webhook, name and value
	Response       = 64 << 10         // what is read of a reply, for its head and for its body
	Excerpt        = 512              // what the history keeps of a failing reply
	HeaderBytes    = 64 << 10         // the headers of an event, as JSON
	ForwardedBytes = 8 << 10          // the headers of an event that go with a call to a webhook
	Attributes     = 128 << 10        // the attributes of a broker's message with their types, as they are stored
	Subject        = 900              // an e-mail's subject, which keeps its line within the 998 of RFC 5322
	Config         = 16 << 20         // the config file
	TokenFile      = 4 << 10          // a token file
	PEMFile        = 16 << 20         // a file of certificates
	ExportLine     = 32 << 20         // a line of an export
	Skipped        = 64 << 20         // what a node reads of refused requests in a second
	DiskReserve    = 128 << 20        // the free space, or a quarter of a smaller disk, that SQLite keeps for finishing and removing work; publishes are refused first
	SlowestRead    = 64 << 10         // the least of an answer that a client must read in a second
)

// Counts.
const (
	Batch          = 1000          // items of a batch or a page, leases of a consume, queues named by an event, deliveries in an automatic redrive
	JSONDepth      = 512           // levels of nesting in a payload
	History        = 100           // attempts that a delivery's history keeps, the last ones
	Attempts       = 10_000        // the highest max_attempts
	Redrives       = 1000          // the highest max_redrives
	AutoRedrives   = 100           // the highest max_per_delivery
	Backlog        = 1_000_000_000 // the highest max_backlog
	InFlight       = 1_000_000     // the highest max_in_flight and burst
	Selection      = 100_000       // deliveries in one redrive, dismissal or bulk correction
	CorrectionIDs  = 16            // bulk corrections that a delivery remembers, the last ones
	Topics         = 256           // topic patterns of one queue or token
	Reach          = 256           // queues of one token, and its tenants
	Sessions       = 100           // sessions of one token in the console
	Classes        = 100           // classes that one queue overrides, and those that it redrives automatically
	Secrets        = 8             // secrets of a webhook
	Headers        = 32            // static headers of a webhook
	EventHeaders   = 256           // headers of an event
	Forwarded      = 48            // headers of an event that go with a call to a webhook, which keeps it within the 100 that Apache takes
	Tags           = 50            // tags of a queue
	TagKey         = 128           // characters of a tag's key
	TagValue       = 256           // characters of a tag's value
	AllowedSources = 10            // queues that a RedriveAllowPolicy names
	Pushes         = 64            // pushes in flight to a provider, unless it has a max_in_flight
	AllPushes      = 2048          // pushes in flight on a node, of which one provider gets half at most
	Connections    = 32768         // connections to a node
	Missed         = 1000          // missed ticks that a schedule makes up for
	Counted        = 10_000        // where counting stops, for an alert and for skipped ticks
	ChartPoints    = 1440          // points of a chart
	QueueLabels    = 1000          // queues that the metrics name, and as many providers
	ClassLabels    = 20            // classes that the metrics name for each queue
)

// Durations.
const (
	Delay        = 366 * day        // the longest delay, retry_after, backoff, give_up_after, max_wait, timeout, debounce or interval of a schedule
	Wait         = time.Minute      // the longest wait of a consume, or for a result
	SQSDelay     = 15 * time.Minute // the longest delay of a message from an SQS client
	SQSWait      = 20 * time.Second // the longest wait of its receive
	MinLease     = time.Second      // the shortest lease
	MaxLease     = 12 * time.Hour   // the longest lease
	PushTimeout  = 10 * time.Minute // the longest timeout of a push
	MinRetention = time.Second      // the shortest retention
	MinAudit     = day              // the shortest --audit-retention
	MaxRetention = 3660 * day       // the longest of either, and of a token's expires_in
	Recent       = 5 * time.Minute  // for so long a death counts as recent in its group
	Plan         = day              // from a dry run to its apply
	MinAutoWait  = time.Second      // the shortest wait of an automatic redrive
	MinNoWorker  = 10 * time.Second // the shortest threshold of the alert no_worker
	ChartSpan    = 7 * day          // the span of a chart
	ClockStep    = 10 * time.Second // how far the clock may go back, or a write wait for a lock, before providers and schedules follow the new time
	Stall        = 10 * time.Second // how long a client may pause within a request, or fall behind in reading
	Transfer     = time.Minute      // how long it may take to send a whole body
	Session      = day              // a session of the console
)

// What a node works on at once. Each sort of request has room of its own, so that a flood of one keeps no other out.
var (
	Publishing = Room{Requests: 4096, Bytes: 64 << 20}  // the lane publish
	Consuming  = Room{Requests: 16384, Bytes: 64 << 20} // the lane consume, with its long polls
	Settling   = Room{Requests: 4096, Bytes: 32 << 20}  // the lane settle, with once
	Awaiting   = Room{Requests: 4096, Bytes: 32 << 20}  // the lane result, with its long polls
	Operating  = Room{Requests: 1024, Bytes: 32 << 20}  // the lane other
)

// Room bounds requests, and the bytes of their bodies and answers.
type Room struct{ Requests, Bytes int }
