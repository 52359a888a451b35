package store

import (
	"slices"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// The column tier says which claims can take a live delivery.
const (
	unclaimable = iota
	usualTier
	yieldingTier
)

func tierOf(d *delivery.Delivery) int64 {
	switch {
	case !d.Claimable():
		return unclaimable
	case d.Yields:
		return yieldingTier
	}
	return usualTier
}

// A statement reaches a partial index only by repeating its condition word for word.
const (
	isClaimable   = "tier > 0"
	isUnclaimable = "tier = 0"
	isUsual       = isClaimable + " AND tier = 1"
	isYielding    = isClaimable + " AND tier = 2"
)

// Want is what a claim looks for among the due deliveries of a queue.
type Want struct {
	Leases int
	Bytes  int // of payloads and metadata
	Owed   int // of the leases, to work that yields
	// Prefer, unless it is nil, orders the Among deliveries that have been due longest, or with Newest shortest.
	Prefer func(a, b *delivery.Delivery) int
	Among  int
	Newest bool
}

// Due is the due work of a queue that a group has loaded or published, and what is known of the rest.
type Due struct {
	// NextAt is when the first stored delivery that is not yet due will be, or zero.
	NextAt time.Time
	// Crowded says that work was left out because other claims had used up the group's bytes.
	Crowded bool
	// TooLarge is the size of a delivery that was left out because it did not fit the bytes that were wanted, or 0.
	TooLarge int

	queue           string
	want            Want
	usual, yielding dueTier
}

type dueTier struct {
	condition string
	work      []*Work
	read      map[delivery.ID]bool
	near      []*Delivery // for Want.Prefer to choose from
	asked     int         // rows, so far
	unread    int         // due rows that are not in work, counted only so far as to tell whether there are any
	complete  bool        // no older work is left out, so new work may follow
}

func newDueTier(condition string) dueTier {
	return dueTier{condition: condition, read: map[delivery.ID]bool{}}
}

func (d *Due) tier(yielding bool) *dueTier {
	if yielding {
		return &d.yielding
	}
	return &d.usual
}

// Next returns the first work that is still there to be claimed, or nil.
func (d *Due) Next(yielding bool) *Work {
	t := d.tier(yielding)
	for ; len(t.work) > 0; t.work = t.work[1:] {
		if t.work[0].Claimable() {
			return t.work[0]
		}
	}
	return nil
}

// More reports whether any work is due, even if the group does not have it.
func (d *Due) More(yielding bool) bool { return d.Next(yielding) != nil || d.tier(yielding).unread > 0 }

// claiming is the part of a working set that claims use.
type claiming struct {
	due        map[string]*Due
	dueInOrder []*Due  // as they were asked for, so that the claim which has waited longest gets the group's bytes first
	bodies     []*Work // whose bodies have yet to be loaded
	bytesLeft  int
	tokens     map[string]bool // by digest, whether each exists
}

func newClaiming() claiming {
	return claiming{due: map[string]*Due{}, bytesLeft: limit.Claim, tokens: map[string]bool{}}
}

// PlanDue must come before Due. What the claims of one queue want is added up.
func (s *WorkingSet) PlanDue(queue string, want Want) {
	d := s.due[queue]
	if d == nil {
		d = &Due{queue: queue, usual: newDueTier(isUsual), yielding: newDueTier(isYielding)}
		s.due[queue], s.dueInOrder = d, append(s.dueInOrder, d)
	}
	want.Leases, want.Bytes, want.Owed = want.Leases+d.want.Leases, want.Bytes+d.want.Bytes, want.Owed+d.want.Owed
	d.want = want
}

// Due returns the due work of a queue. It leaves out what another writer holds.
func (s *WorkingSet) Due(queue string) *Due { return s.due[queue] }

func (s *WorkingSet) asked(queue string) int {
	if d := s.due[queue]; d != nil {
		return d.want.Leases
	}
	return 0
}

func (s *WorkingSet) askedInAll() (leases int) {
	for _, d := range s.dueInOrder {
		leases += d.want.Leases
	}
	return leases
}

// offer lets the claims of a group have a delivery that it has just published.
func (s *WorkingSet) offer(d *Delivery, e *NewEvent) {
	switch due := s.due[d.Queue]; {
	case due == nil || !d.Claimable() || d.DueAt.After(s.Now):
	case due.usual.complete:
		due.usual.work = append(due.usual.work, &Work{Delivery: d, Body: e.body(), Size: len(e.Payload) + e.MetadataSize()})
	default:
		due.usual.unread++
	}
}

// PlanToken must come before HasToken.
func (s *WorkingSet) PlanToken(digest string) { s.tokens[digest] = false }

// HasToken reports whether a token's secret has that digest.
func (s *WorkingSet) HasToken(digest string) bool { return s.tokens[digest] }

func (l *loader) loadForClaims() {
	if tokens := l.set.tokens; len(tokens) > 0 {
		l.query(`SELECT digest FROM tokens WHERE digest `+l.conn.OneOf("$1"), []any{sortedKeys(tokens)}, func(scan dialect.Scanner) error {
			var digest string
			scan(&digest)
			tokens[digest] = true
			return nil
		})
	}
	for _, d := range l.set.dueInOrder {
		l.readDue(d, &d.yielding, min(d.want.Owed, d.want.Leases))
		l.readDue(d, &d.usual, d.want.Leases)
		l.readOutlook(d)
	}
	l.loadBodies()
}

// completeClaims looks for work that yields only once it is known to be due and wanted, so that costs a usual claim nothing.
func (l *loader) completeClaims() {
	for _, d := range l.set.dueInOrder {
		room := d.want.Leases - len(d.usual.work) - len(d.usual.near)
		l.readPreferred(d, &d.yielding)
		l.readPreferred(d, &d.usual)
		if d.yielding.unread > 0 && room > d.yielding.asked {
			l.readDue(d, &d.yielding, room)
		}
		for _, w := range slices.Concat(d.yielding.work, d.usual.work) {
			if w.OrderKey != "" && (w.Damaged || !w.Wanted(l.Now)) { // a claim will end it
				l.set.planLineOf(w.Delivery)
			}
		}
	}
	l.loadBodies()
}

func isDue(tier string) string { return `WHERE queue = $1 AND ` + tier + ` AND due_at <= $2` }

const longestDue = ` ORDER BY due_at, d.id LIMIT $3`

// readDue reads up to n rows from the front of a tier.
func (l *loader) readDue(d *Due, t *dueTier, n int) {
	t.asked = n
	if n == 0 {
		return
	}
	if d.want.Prefer == nil {
		t.complete = true
		l.readWork(d, t, isDue(t.condition)+longestDue, d.queue, l.Now, n)
		return
	}
	order := ` ORDER BY due_at, id`
	if d.want.Newest {
		order = ` ORDER BY due_at DESC, id DESC`
	}
	t.near = nil
	l.query(live.selectWith(isDue(t.condition)+order+` LIMIT $3`), []any{d.queue, l.Now, d.want.Among},
		eachSummary(func(near *Summary) { t.near = append(t.near, (*Delivery)(near)) }))
}

func (l *loader) readPreferred(d *Due, t *dueTier) {
	if len(t.near) == 0 {
		return
	}
	slices.SortStableFunc(t.near, func(a, b *Delivery) int { return d.want.Prefer(&a.Delivery, &b.Delivery) })
	ids := dialect.Mapped(t.near[:min(t.asked, len(t.near))], func(d *Delivery) int64 { return int64(d.ID) })
	t.near = nil
	// "+ 0" keeps the search on the primary key.
	l.readWork(d, t, `WHERE d.id `+l.conn.OneOf("$1")+` AND tier + 0 > 0 AND due_at <= $2`, ids, l.Now)
}

// readWork locks due rows, and adds those that are new to the tier for as long as they fit.
func (l *loader) readWork(d *Due, t *dueTier, clauses string, args ...any) {
	l.query(l.selectWork(clauses+l.conn.Locking(dialect.SkipLocked)), args, l.eachWork(func(w *Work) bool {
		if t.read[w.ID] {
			return true
		}
		if w.Size > d.want.Bytes {
			d.TooLarge, t.complete = w.Size, false
			return false
		} else if !l.set.keep(w) {
			d.Crowded, t.complete = true, false
			return false
		}
		w.Delivery, t.read[w.ID] = l.set.adopt(w.Delivery), true
		t.work, t.unread, d.want.Bytes = append(t.work, w), t.unread-1, d.want.Bytes-w.Size
		t.complete = t.complete && len(t.work) < t.asked
		return true
	}))
}

// selectOutlook counts the due rows of each tier up to $3, and finds the next of each to become due.
var selectOutlook = func() string {
	count := func(tier string) string {
		return `(SELECT count(*) FROM (SELECT 1 FROM live ` + isDue(tier) + ` LIMIT $3) AS due)`
	}
	next := func(tier string) string {
		return `(SELECT due_at FROM live WHERE queue = $1 AND ` + tier + ` AND due_at > $2 ORDER BY due_at LIMIT 1)`
	}
	return `SELECT ` + count(isUsual) + `, ` + count(isYielding) + `, ` + next(isUsual) + `, ` + next(isYielding)
}()

func (l *loader) readOutlook(d *Due) {
	l.query(selectOutlook, []any{d.queue, l.Now, d.want.Leases + 1}, func(scan dialect.Scanner) error {
		var usual, yielding int
		var nextUsual, nextYielding time.Time
		scan(&usual, &yielding, &nextUsual, &nextYielding)
		d.usual.unread += usual
		d.yielding.unread += yielding
		d.NextAt = earliest(nextUsual, nextYielding)
		return nil
	})
}

// Ahead counts, up to most, the due deliveries that a claim would take before d, which is due.
func (v *View) Ahead(d *Delivery, most int) (n int, err error) {
	count := func(condition string) string {
		return `(SELECT count(*) FROM (SELECT 1 FROM live WHERE queue = $1 AND ` + condition + ` LIMIT $2) AS ahead)`
	}
	const earlier = ` AND due_at <= $3 AND (due_at < $3 OR id < $4)`
	sql, args := `SELECT `+count(isUsual+earlier), []any{d.Queue, most, d.DueAt, int64(d.ID)}
	if d.Yields {
		sql, args = `SELECT `+count(isYielding+earlier)+` + `+count(isUsual+` AND due_at <= $5`), append(args, v.Now)
	}
	_, err = v.one(sql, args, &n)
	return min(n, most), err
}
