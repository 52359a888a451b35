// Package limit holds every bound that Reknock puts on what clients send and on
// what it keeps for them. docs/api.md lists them for users.
package limit

import "time"

const day = 24 * time.Hour

// Sizes, in bytes.
const (
	Payload     = 1 << 20
	Request     = 16 << 20
	Claim       = 16 << 20 // the payloads in one answer to consume
	ID          = 255      // event, entity, request and redrive ids, and topics
	Name        = 128      // queue and provider names, and failure classes
	Text        = 4 << 10  // errors and reasons
	URL         = 2 << 10
	Header      = 8 << 10  // one static webhook header, name and value
	Excerpt     = 512      // what the history keeps of a failing reply
	Response    = 64 << 10 // what is read of a reply, for its head and for its body
	Trace       = 512      // a tracestate
	Config      = 16 << 20
	Head        = 64 << 10 // a request's line and headers
	Skipped     = 64 << 20 // of refused requests, per second
	SlowestRead = 64 << 10 // of an answer, per second
	ExportLine  = 32 << 20
	TokenFile   = 4 << 10
	PEMFile     = 16 << 20
	Attributes  = 64 << 10 // of an adopted message, as they are stored
	Subject     = 900      // of an e-mail, which keeps its line within the 998 of RFC 5322
)

// Counts.
const (
	Batch        = 1000 // items of a batch or a page, leases of a claim, queues named by an event
	JSONDepth    = 512
	History      = 100
	Attempts     = 10_000
	Redrives     = 1000    // the highest max_redrives
	AutoRedrives = 100     // the highest max_per_delivery
	Selection    = 100_000 // deliveries in one redrive
	Topics       = 256     // patterns of one queue or token
	Reach        = 256     // queues of one token
	Classes      = 100     // overrides of one queue, and those that it redrives automatically
	Secrets      = 8
	Headers      = 32
	InFlight     = 1_000_000 // the highest max_in_flight and burst
	Pushes       = 64        // in flight per provider, unless it has a max_in_flight
	Missed       = 1000      // ticks that a schedule makes up for
	Counted      = 10_000    // where counting stops, for an alert and for skipped ticks
	ChartPoints  = 1440
	QueueLabels  = 1000          // in metrics, and as many for providers
	ClassLabels  = 20            // per queue
	AllPushes    = 2048          // in flight per server
	Sessions     = 100           // of one token in the console
	Connections  = 32768         // per node
	Backlog      = 1_000_000_000 // the highest max_backlog
)

// What a node works on at once. Each sort of request has room of its own, so that a flood of one keeps no other out.
var (
	Publishing = Room{Requests: 4096, Bytes: 64 << 20}
	Consuming  = Room{Requests: 16384, Bytes: 64 << 20}
	Settling   = Room{Requests: 4096, Bytes: 32 << 20}
	Operating  = Room{Requests: 1024, Bytes: 32 << 20}
)

// Room bounds requests, and the bytes of their bodies and answers.
type Room struct{ Requests, Bytes int }

// Durations.
const (
	Delay        = 366 * day // also Retry-After, backoff, give_up_after and timeout
	Wait         = time.Minute
	MinLease     = time.Second
	MaxLease     = 12 * time.Hour
	MinRetention = time.Second
	MaxRetention = 3660 * day
	Plan         = day // from a dry run to its apply
	MinAutoWait  = time.Second
	MinAudit     = day
	MinNoWorker  = 10 * time.Second
	ChartSpan    = 7 * day
	Stall        = 10 * time.Second // of a client, within a request or behind SlowestRead
	Transfer     = time.Minute      // for a whole body
	PushTimeout  = 10 * time.Minute
	Session      = day // from a sign-in to the console
)
