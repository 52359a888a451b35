package connector

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/wake"
)

// health is how a source or a connector stands on this node.
type health struct {
	noun    string
	log     *slog.Logger
	secrets []string

	mu sync.Mutex
	standing
}

type standing struct {
	state, problem string
	since          client.Time
}

func newHealth(noun, name string, secrets []string, log *slog.Logger) *health {
	return &health{noun: noun, log: log.With(noun, name), secrets: secrets, standing: standing{state: client.SourceStarting, since: client.Time(time.Now())}}
}

func (h *health) get() standing {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.standing
}

// record logs only a change.
func (h *health) record(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	state := client.SourceHealthy
	h.problem = ""
	if err != nil {
		state, h.problem = client.SourceDown, clean.Line(h.hide(err.Error()), limit.Text)
	}
	if state == h.state {
		return
	}
	h.state, h.since = state, client.Time(time.Now())
	if err != nil {
		h.log.Error(h.noun+" is down, and will be tried again", "error", h.problem)
	} else {
		h.log.Info(h.noun + " is healthy")
	}
}

// hide is for servers that repeat what they were sent.
func (h *health) hide(text string) string {
	for _, secret := range h.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, client.Hidden)
		}
	}
	return text
}

// pageOf cuts a page out of a list that is sorted by name, and that concerns all queues. Its cursor is a name.
func pageOf[T any](who auth.Caller, all []T, page client.Page, name func(T) string) (list client.List[T], _ error) {
	if err := who.NeedsEverything(); err != nil {
		return list, err
	}
	list.Items = slices.DeleteFunc(all, func(item T) bool { return name(item) <= page.Cursor })
	if page.Limit > 0 && len(list.Items) > page.Limit {
		list.Items, list.NextCursor = list.Items[:page.Limit], name(list.Items[page.Limit-1])
	}
	return list, nil
}

// nextPause is how long to rest after err. It grows while the other side refuses, since a wrong login may lock an account.
func nextPause(last time.Duration, err error) time.Duration {
	switch {
	case err == nil:
		return 0
	case Answered(err):
		return min(max(2*last, wake.RetryInterval), pingGap)
	}
	return wake.RetryInterval
}
