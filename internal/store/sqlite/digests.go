package sqlite

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Events are found by the digest of their id. An index would take each on another page, and to write a page for every
// event costs more than all else about it. So the digests of new events wait in memory, and are written to the table
// digests a part at a time. With a million events that is some 15 to a page, and with ten million 2.
//
// Memory only ever holds what was read back from committed rows. So a rollback or a crash has nothing to undo or to lose.

const (
	digestParts = 64
	// mostPending bounds the memory. A start reads about twice as many events.
	mostPending = 1 << 16
)

type digestKey [16]byte

func keyOf(digest string) (key digestKey) {
	copy(key[:], digest)
	return key
}

// part gives each of the 64 letters that a digest may begin with its own. It is a piece of the stored format.
func (key digestKey) part() int {
	return max(strings.IndexByte(delivery.DigestLetters, key[0]), 0)
}

// watermarks has, for each part, the seq up to which its events are in the table digests. The table filings stores them.
type watermarks [digestParts]int64

func (c *conn) watermarks() (f watermarks, err error) {
	err = c.Query(`SELECT part, through FROM filings`, nil, func(scan dialect.Scanner) error {
		var part int
		var through int64
		scan(&part, &through)
		f[part] = through
		return nil
	})
	return f, err
}

// pendingDigests is the digests of the events after the watermarks, up to the seq through. Only the writer changes it, and so needs no lock to read.
type pendingDigests struct {
	most int

	mu      sync.RWMutex
	written watermarks
	through int64
	seqs    [digestParts]map[digestKey]int64
	filters [digestParts]filter // of the table digests. A part gets one when it is first written
	current bool                // no part has been written since the watermarks were read
}

func newPendingDigests(most int) *pendingDigests {
	p := &pendingDigests{most: cmp.Or(most, mostPending)}
	for part := range p.seqs {
		p.seqs[part] = map[digestKey]int64{}
	}
	return p
}

// keepUp must come first in a transaction of the writer, while all that it can see is committed.
func (p *pendingDigests) keepUp(c *conn) error {
	if err := p.forgetWritten(c); err != nil {
		return err
	}
	// If writing a part fails, the next try waits for another event. Otherwise a full disk would fail each ack and removal too.
	before := p.through
	if err := p.readNew(c); err != nil || p.through == before {
		return err
	}
	return p.writeExcess(c)
}

func (p *pendingDigests) forgetWritten(c *conn) error {
	if p.current {
		return nil
	}
	written, err := c.watermarks()
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for part := range written {
		if written[part] != p.written[part] {
			clear(p.seqs[part])
		}
	}
	p.written, p.through, p.current = written, max(p.through, slices.Min(written[:])), true
	return nil
}

func (p *pendingDigests) readNew(c *conn) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var seq int64
	var digest string
	row := []any{&seq, &digest}
	return c.Query(`SELECT seq, digest FROM events WHERE seq > $1 ORDER BY seq`, []any{p.through}, func(scan dialect.Scanner) error {
		scan(row...)
		if key := keyOf(digest); seq > p.written[key.part()] {
			p.seqs[key.part()][key] = seq
		}
		p.through = seq
		return nil
	})
}

// writeExcess takes the parts that have waited longest.
func (p *pendingDigests) writeExcess(c *conn) error {
	excess := -p.most
	for _, part := range p.seqs {
		excess += len(part)
	}
	for written := p.written; excess > 0; {
		part := slices.Index(written[:], slices.Min(written[:]))
		p.current, written[part], excess = false, p.through, excess-len(p.seqs[part])
		if err := p.write(c, part); err != nil {
			return err
		}
	}
	return nil
}

// Two events with one id are for a check to find: to refuse them here would fail every write from then on.
var intoDigests = dialect.Into("digests", "digest, seq").OnConflict("digest", "seq = seq")

// write leaves out the events that have been removed while their digests waited.
func (p *pendingDigests) write(c *conn, part int) error {
	removed := map[int64]bool{}
	err := c.Query(`DELETE FROM removed_events WHERE letter = $1 RETURNING seq`, []any{delivery.DigestLetters[part : part+1]}, func(scan dialect.Scanner) error {
		var seq int64
		scan(&seq)
		removed[seq] = true
		return nil
	})
	if err != nil {
		return err
	}
	rows := make([][]any, 0, len(p.seqs[part]))
	for _, key := range slices.SortedFunc(maps.Keys(p.seqs[part]), func(a, b digestKey) int { return bytes.Compare(a[:], b[:]) }) {
		if seq := p.seqs[part][key]; !removed[seq] {
			rows = append(rows, []any{string(key[:]), seq})
		}
	}
	return cmp.Or(p.extendFilter(c, part), c.Insert(intoDigests, rows), c.Exec(`UPDATE filings SET through = $1 WHERE part = $2`, p.through, part))
}

// extendFilter adds a part's pending digests to its filter. One that is full is made anew, which also rids it of removed events.
func (p *pendingDigests) extendFilter(c *conn, part int) (err error) {
	f := p.filters[part]
	if f.room < len(p.seqs[part]) || f.words == nil {
		if f, err = c.readFilter(delivery.DigestLetters[part], len(p.seqs[part])); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.seqs[part] {
		f.add(key)
	}
	p.filters[part] = f
	return nil
}

// readFilter returns one of the stored digests that begin with a letter. It has room for twice those and some more.
func (c *conn) readFilter(letter byte, more int) (filter, error) {
	const stored = ` FROM digests WHERE digest >= $1 AND digest < $2`
	between := []any{string(letter), string(letter + 1)}
	var n int
	if _, err := dialect.One(c, `SELECT count(*)`+stored, between, &n); err != nil {
		return filter{}, err
	}
	f := newFilter(2 * (n + more))
	var digest string
	row := []any{&digest}
	err := c.Query(`SELECT digest`+stored, between, func(scan dialect.Scanner) error {
		scan(row...)
		f.add(keyOf(digest))
		return nil
	})
	return f, err
}

// EndLoad writes the digests of all events.
func (c *conn) EndLoad(lastID int64) error {
	if err := c.Exec(`INSERT INTO digests (digest, seq) SELECT digest, seq FROM events ORDER BY digest`); err != nil {
		return err
	}
	c.digests.current = false
	return c.Exec(`UPDATE filings SET through = $1`, lastID)
}

// search is where a transaction has to look for some digests.
type search struct {
	seqs         []int64  // that memory has
	stored       []string // the digests that the table may have
	knownThrough int64    // the events after this seq must be read
}

// find is for a transaction that sees these watermarks.
func (p *pendingDigests) find(digests []string, written *watermarks) search {
	p.mu.RLock()
	defer p.mu.RUnlock()
	s := search{knownThrough: max(p.through, slices.Min(written[:]))}
	for _, digest := range digests {
		key := keyOf(digest)
		part := key.part()
		if written[part] > 0 && p.filters[part].mayHave(key) {
			s.stored = append(s.stored, digest)
		}
		if written[part] < p.written[part] { // memory has let go of what this snapshot's table lacks
			s.knownThrough = min(s.knownThrough, written[part])
		} else if seq, found := p.seqs[part][key]; found {
			s.seqs = append(s.seqs, seq)
		}
	}
	return s
}

// seenWatermarks spares the writer a query for what it has just read.
func (c *conn) seenWatermarks() (watermarks, error) {
	if c.writes && c.digests.current {
		return c.digests.written, nil
	}
	return c.watermarks()
}

func (c *conn) WithDigests(digests []string) (condition string, args []any, _ error) {
	var last int64
	_, lastErr := dialect.One(c, `SELECT max(seq) FROM events`, nil, &last)
	written, err := c.seenWatermarks()
	if err := cmp.Or(lastErr, err); err != nil {
		return "", nil, err
	}
	s := c.digests.find(digests, &written)
	if last <= s.knownThrough { // as is usual for the writer, which then need not hand SQLite the list
		digests = nil
	}
	if len(digests)+len(s.stored)+len(s.seqs) == 0 {
		return "", nil, nil
	}
	return `seq IN (SELECT seq FROM json_each($1) CROSS JOIN digests ON digest = value UNION ALL ` + c.Listed("$2") +
		` UNION ALL SELECT seq FROM events WHERE seq > $3 AND digest ` + c.OneOf("$4") + `)`, []any{s.stored, s.seqs, s.knownThrough, digests}, nil
}
