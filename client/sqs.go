package client

// ClassNotDeleted is the class of an attempt whose message an SQS consumer has received and not deleted.
const ClassNotDeleted = "not_deleted"

// SQSSettings are those attributes of an SQS queue that have no other setting.
type SQSSettings struct {
	DeadLetterQueue      string            `json:"dead_letter_queue,omitzero" doc:"The queue from which SQS clients receive this one's dead deliveries."`
	RedrivePermission    string            `json:"redrive_permission,omitzero" enum:"allowAll,denyAll,byQueue" doc:"Which queues may have this one as their dead-letter queue. Default: allowAll."`
	AllowedSources       []string          `json:"allowed_sources,omitzero" doc:"Those of byQueue, up to 10."`
	Delay                Duration          `json:"delay,omitzero" doc:"For a message that is sent without one, up to 15m."`
	Wait                 Duration          `json:"wait,omitzero" doc:"For a receive that names none, up to 20s."`
	VisibleAtOnce        bool              `json:"visible_at_once,omitzero" doc:"A receive that names no visibility timeout has one of 0, and not the lease."`
	MaxMessageSize       int               `json:"max_message_size,omitzero" minimum:"1024" maximum:"1048576" doc:"In bytes. Default: 1 MiB."`
	ContentDeduplication bool              `json:"content_deduplication,omitzero" doc:"In a FIFO queue, a message without a deduplication id has the SHA-256 of its body."`
	DeduplicationScope   string            `json:"deduplication_scope,omitzero" enum:"queue,messageGroup" doc:"Default: queue."`
	ThroughputLimit      string            `json:"throughput_limit,omitzero" enum:"perQueue,perMessageGroupId" doc:"Where SQS would apply its quota. Reknock has none. Default: perQueue."`
	Tags                 map[string]string `json:"tags,omitzero" doc:"Up to 50, with keys of 1 to 128 characters and values of up to 256."`
}
