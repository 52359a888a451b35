package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Flaw is an invariant that does not hold.
type Flaw struct {
	Rule     string   `json:"rule"`
	Count    int      `json:"count"`
	Examples []string `json:"examples"`
}

// Flaws is all that a check has found.
type Flaws []Flaw

func (f *Flaws) add(rule, example string) { f.merge(Flaw{rule, 1, []string{example}}) }

func (f *Flaws) merge(found Flaw) {
	i := slices.IndexFunc(*f, func(flaw Flaw) bool { return flaw.Rule == found.Rule })
	if i < 0 {
		i, *f = len(*f), append(*f, Flaw{Rule: found.Rule})
	}
	most := 5
	if found.Rule == ruleChecksum { // each is mended by itself
		most = limit.Batch
	}
	flaw := &(*f)[i]
	flaw.Examples = append(flaw.Examples, found.Examples[:min(len(found.Examples), most-len(flaw.Examples))]...)
	flaw.Count += found.Count
}

const (
	isLive       = `state IN ('pending', 'retrying', 'leased', 'paused')`
	deliveryName = `SELECT 'dlv_' || d.id FROM `
)

// noDelivery is the condition that neither table has one that meets another.
func noDelivery(condition string) string {
	return `NOT EXISTS (SELECT 1 FROM finished d WHERE ` + condition + `) AND NOT EXISTS (SELECT 1 FROM live d WHERE ` + condition + `)`
}

// invariants hold between rows after each commit. The query of each names the rows that break it.
var invariants = [][2]string{
	{"a delivery is in the one table for its state", deliveryName + `live d WHERE NOT ` + isLive + ` OR EXISTS (SELECT 1 FROM finished WHERE id = d.id)
		UNION ALL ` + deliveryName + `finished d WHERE ` + isLive},
	{"an event is kept only with a delivery", `SELECT id FROM events e WHERE fan_out <> '[]' AND ` + noDelivery(`d.id BETWEEN e.seq AND e.last_id AND d.event_row = e.seq`)},
	{ruleOwnPayload, `SELECT 'dlv_' || delivery_id FROM corrections c WHERE ` + noDelivery(`d.id = c.delivery_id`)},
	{ruleInLine, `SELECT 'dlv_' || delivery_id FROM lines l WHERE ` + noDelivery(`d.id = l.delivery_id`)},
	{"details and results are kept only with their delivery", `SELECT 'dlv_' || delivery_id FROM
		(SELECT delivery_id FROM details UNION SELECT delivery_id FROM results) AS a WHERE ` + noDelivery(`d.id = a.delivery_id`)},
	{"the running attempts of each provider are counted", `SELECT provider FROM (SELECT provider, way, shard, n FROM running
		UNION ALL ` + leasedByProvider("-1", "true") + `) AS r GROUP BY provider, way HAVING sum(n) <> 0`},
	{"a tenant's waiting work has its flow", deliveryName + `live d WHERE tenant <> '' AND tier > 0
		AND NOT EXISTS (SELECT 1 FROM flows f WHERE f.tenant = d.tenant AND f.queue = d.queue AND f.tier = d.tier)`},
	{"an effect is kept with the deliveries that asked for it", `SELECT name FROM effects e WHERE NOT EXISTS (SELECT 1 FROM effect_uses WHERE name = e.name)
		UNION ALL SELECT name FROM effect_uses u WHERE NOT EXISTS (SELECT 1 FROM effects WHERE name = u.name) OR ` + noDelivery(`d.id = u.delivery_id`)},
	{"a subscription has its queue", `SELECT queue FROM subscriptions WHERE NOT EXISTS (SELECT 1 FROM queues WHERE name = queue)`},
	{"a redrive has what it is yet to release", `SELECT id FROM redrives WHERE state IN ('planned', 'running') AND released + skipped < selected
		AND NOT EXISTS (SELECT 1 FROM selections WHERE redrive_seq = seq AND part = (released + skipped) / ` + strconv.Itoa(partSize) + `)`},
}

// Check returns the invariants that a store breaks. progress is given the steps that are done, and how many there are.
func (s *Snapshot) Check(ctx context.Context, progress func(done, total int)) (flaws Flaws, err error) {
	if s.Current() {
		flaws, err = s.runSteps(ctx, checkSteps(), progress)
	} else if err = s.checkPages(&flaws); err == nil {
		err = s.checkCopy(ctx, &flaws, progress)
	}
	if errors.Is(err, ErrDamaged) {
		flaws.add("all of it can be read", err.Error())
		return flaws, nil
	}
	return flaws, err
}

// checkSteps begins with the longest.
func checkSteps() []checkStep {
	steps := []checkStep{(*Snapshot).checkPages, (*Snapshot).checkDeliveries, (*Snapshot).checkColumns, (*Snapshot).checkIDs}
	for _, invariant := range invariants {
		steps = append(steps, func(s *Snapshot, f *Flaws) error { return s.checkThat(f, invariant[0], invariant[1]) })
	}
	return steps
}

// checkCopy is for a store of an earlier version, which must not be changed. The invariants are those of today's tables.
func (s *Snapshot) checkCopy(ctx context.Context, f *Flaws, progress func(done, total int)) error {
	folder, err := os.MkdirTemp("", "reknock-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	errChecked := errors.New("the copy need not be kept")
	err = Load(ctx, filepath.Join(folder, "copy.db"), func(l *Loader) error {
		if err := s.CopyTo(l, progress); err != nil {
			return err
		}
		found, err := l.Check(ctx, progress)
		*f = append(*f, found...)
		return cmp.Or(err, errChecked)
	})
	switch {
	case errors.Is(err, ErrMisfit):
		f.add("its rows fit together", err.Error())
	case errors.Is(err, ErrFull):
		return fmt.Errorf("to check a store of version %d needs room for a copy of it in %s; set TMPDIR", s.version, os.TempDir())
	case !errors.Is(err, errChecked):
		return err
	}
	return nil
}

func (s *Snapshot) checkThat(f *Flaws, rule, sql string, args ...any) error {
	return s.view.each(sql, args, func(scan dialect.Scanner) error {
		var example string
		scan(&example)
		f.add(rule, example)
		return nil
	})
}

func (s *Snapshot) checkPages(f *Flaws) error {
	findings, err := s.view.conn.Damage()
	for _, finding := range findings {
		f.add("pages and indexes are whole", finding)
	}
	return err
}

func (s *Snapshot) checkIDs(f *Flaws) error {
	last, err := s.view.conn.LastID()
	if err != nil {
		return err
	}
	return s.checkThat(f, "no id will be handed out again", `SELECT id FROM events WHERE last_id > $1 UNION ALL SELECT id FROM redrives WHERE seq > $1`, last)
}
