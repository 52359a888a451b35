package store

import (
	"encoding/json"

	"github.com/reknock/reknock/internal/rules/pace"
)

// Paced is the part of a provider's, a queue's or a tenant's row that has its pacer.
type Paced struct {
	pacer   string
	changed bool // in a working set
}

// Pacer returns what is remembered.
func (p *Paced) Pacer() (pacer pace.Pacer, err error) {
	if p.pacer != "" {
		err = json.Unmarshal([]byte(p.pacer), &pacer)
	}
	return pacer, err
}

// SetPacer replaces what is remembered. A working set writes the row with its group, once. For that the provider must have been planned.
func (p *Paced) SetPacer(pacer pace.Pacer) error {
	data, err := json.Marshal(pacer)
	p.pacer, p.changed = string(data), true
	if pacer == (pace.Pacer{}) {
		p.pacer = ""
	}
	return err
}
