package store

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	select {
	case l <- string(p):
	default:
	}
	return len(p), nil
}

// await keeps the store busy until a line has both texts.
func (l logLines) await(t *testing.T, s *Store, what, who string) {
	t.Helper()
	for giveUp := time.After(time.Minute); ; {
		select {
		case line := <-l:
			if strings.Contains(line, what) && strings.Contains(line, who) {
				return
			}
		case <-giveUp:
			t.Fatal("the log never had", what, who)
		default:
			must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, time.Now().String()) }))
		}
	}
}

func TestALongTransactionIsNamedUntilItEnds(t *testing.T) {
	t.Parallel()
	db, log := storetest.StartPostgres(t).Location(), make(logLines, 100)
	s := open(t, Options{Location: db, surveyRest: 10 * time.Millisecond, Log: slog.New(slog.NewTextHandler(log, nil))})
	server, _, _ := strings.Cut(db, "&schema=")
	for name, sql := range map[string]string{"report": "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "import": "BEGIN; SELECT txid_current()"} {
		other, err := pgx.Connect(t.Context(), server+"&application_name="+name)
		must(t, err)
		_, err = other.Exec(t.Context(), sql)
		must(t, err)
		culprit := fmt.Sprintf("pid %d, user postgres, application '%s'", other.PgConn().PID(), name)
		log.await(t, s, "holds back vacuum", culprit)
		if c, err := s.Condition(t.Context()); c.VacuumHeld < vacuumPatience*10*time.Millisecond {
			t.Errorf("the condition is %+v (%v)", c, err)
		}
		must(t, other.Close(t.Context()))
		log.await(t, s, "has ended", culprit)
	}
}
