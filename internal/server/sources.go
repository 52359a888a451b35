package server

import (
	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/connector/outbox"
	"github.com/reknock/reknock/internal/refuse"
)

// SourceSettings declare a source in the config file. The API has no way to, since they hold credentials.
type SourceSettings struct {
	Name   string          `json:"name"`
	Outbox outbox.Settings `json:"outbox"`
}

// open connects to nothing, and so also serves as a check.
func (s SourceSettings) open() (connector.Source, error) {
	if err := refuse.UnlessName("name", s.Name); err != nil {
		return connector.Source{}, err
	}
	receiver, err := outbox.New(s.Outbox)
	return connector.Source{Name: s.Name, Kind: "outbox", Receiver: receiver}, err
}

func openSources(list []SourceSettings) (sources []connector.Source, err error) {
	sources = make([]connector.Source, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		sources[i], err = list[i].open()
	}
	return sources, err
}
