package catalog

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

func checkSQS(s client.SQSSettings) error {
	err := cmp.Or(
		refuse.UnlessWithin("delay", s.Delay, 0, limit.SQSDelay),
		refuse.UnlessWithin("wait", s.Wait, 0, limit.SQSWait),
		refuse.UnlessFew("allowed_sources", len(s.AllowedSources), limit.AllowedSources),
		refuse.UnlessFew("tags", len(s.Tags), limit.Tags),
	)
	if s.DeadLetterQueue != "" {
		err = cmp.Or(err, refuse.UnlessName("dead_letter_queue", s.DeadLetterQueue))
	}
	for _, source := range s.AllowedSources {
		err = cmp.Or(err, refuse.UnlessName("allowed_sources", source))
	}
	for key, value := range s.Tags {
		if key == "" || utf8.RuneCountInString(key) > limit.TagKey || utf8.RuneCountInString(value) > limit.TagValue {
			err = cmp.Or(err, refuse.Invalid("tags", "must have keys of 1 to %d characters, and values of up to %d", limit.TagKey, limit.TagValue))
		}
	}
	return err
}

// checkDeadLetterQueue is for a queue that has just been saved. Only a new choice is checked, since the other queue may change later.
// It refuses a chain of them: a dead letter has no attempts, and so would never move on.
func checkDeadLetterQueue(v *store.View, q, old *Queue) error {
	const field = "sqs.dead_letter_queue"
	name, queues := q.SQS.DeadLetterQueue, In(v)
	if name == "" || old != nil && name == old.SQS.DeadLetterQueue {
		return nil
	}
	target, err := queues.find(name)
	sources, sourcesErr := queues.Sources(q.Name)
	switch {
	case err != nil || sourcesErr != nil:
		return cmp.Or(err, sourcesErr)
	case name == q.Name:
		return refuse.Invalid(field, "must be another queue")
	case target == nil:
		return refuse.Invalid(field, "names %s, which does not exist", name)
	case target.Push != nil:
		return refuse.Invalid(field, "names %s, which pushes to a target, so that nobody can receive from it", name)
	case !allows(target.SQS, q.Name):
		return refuse.Invalid(field, "names %s, whose redrive permission does not allow this source", name)
	case target.SQS.DeadLetterQueue != "" || len(sources) > 0:
		return refuse.Field(client.CodeWrongState, field, "would give a dead-letter queue one of its own; allow more attempts, or use auto_redrive")
	}
	return nil
}

func allows(s client.SQSSettings, source string) bool {
	return s.RedrivePermission != "denyAll" && (s.RedrivePermission != "byQueue" || slices.Contains(s.AllowedSources, source))
}
