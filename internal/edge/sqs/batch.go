package sqs

import (
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// mostEntries bounds a batch, and the messages of a receive.
const mostEntries = 10

// entry is what each of a batch has, in the request and in the answer.
type entry struct {
	ID string `json:"Id"`
}

func (e entry) id() string { return e.ID }

type batchRequest[Entry any] struct {
	ofQueue
	Entries few[Entry]
}

var entryIDForm = regexp.MustCompile(`^[\w-]{1,80}$`)

// checkBatch refuses a batch as a whole. shape is AWS's name for its entries.
func checkBatch[Entry interface{ id() string }](entries few[Entry], shape string) error {
	if entries.count == 0 {
		return emptyBatch.with("There should be at least one %s in the request.", shape)
	} else if entries.count > mostEntries {
		return tooManyEntries.with("Maximum number of entries per request are %d. You have sent %d.", mostEntries, entries.count)
	}
	for i, e := range entries.first {
		if !entryIDForm.MatchString(e.id()) {
			return invalidEntryID.with("A batch entry id can only contain alphanumeric characters, hyphens and underscores. It can be at most 80 letters long.")
		} else if slices.ContainsFunc(entries.first[:i], func(earlier Entry) bool { return earlier.id() == e.id() }) {
			return repeatedID.with("Id %s repeated.", e.id())
		}
	}
	return nil
}

// few is a list of which only the first mostEntries are read, since a long one of tiny entries would take many times its size in memory.
type few[T any] struct {
	first []T
	count int
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (f *few[T]) UnmarshalJSONFrom(in *jsontext.Decoder) (err error) {
	if in.PeekKind() != '[' {
		return json.UnmarshalDecode(in, &f.first)
	}
	for _, err = in.ReadToken(); err == nil && in.PeekKind() != ']'; f.count++ {
		if f.count < mostEntries {
			f.first = append(f.first, *new(T))
			err = json.UnmarshalDecode(in, &f.first[f.count])
		} else {
			err = in.SkipValue()
		}
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

type batchAnswer[Success any] struct {
	Successful []Success
	Failed     []failedEntry
}

type failedEntry struct {
	entry
	SenderFault   bool
	Code, Message string
}

// note adds how one entry has fared.
func (b *batchAnswer[Success]) note(e entry, success Success, f *fault) {
	if f == nil {
		b.Successful = append(b.Successful, success)
	} else {
		b.Failed = append(b.Failed, failedEntry{e, f.sendersFault(), f.code, f.message})
	}
}
