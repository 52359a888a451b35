package dialect

import (
	"errors"
	"fmt"
)

// ErrUnavailable wraps every failure of the database itself.
var ErrUnavailable = errors.New("the store is unavailable")

// The failures of which more can be said.
var (
	ErrFull    = fmt.Errorf("%w: its disk is full", ErrUnavailable)
	ErrDamaged = fmt.Errorf("%w: it is damaged", ErrUnavailable)
	ErrClosed  = fmt.Errorf("%w: it is closed", ErrUnavailable)
	// ErrConflict says that the transaction lost a race with another, and is certain not to be committed.
	ErrConflict = fmt.Errorf("%w: it kept losing to other transactions", ErrUnavailable)
)

// ErrRejected says that the database works, and that the statement is at fault.
var ErrRejected = errors.New("the database rejected a statement")

// The refusals to open a database.
var (
	ErrForeign = errors.New("it is not a Reknock database, and was left as it is")
	ErrBlank   = errors.New("it holds no Reknock store; give --db that of the server")
)

// CheckReadable refuses a database that cannot be read as it is. One of an earlier version can.
func CheckReadable(c Conn, blank bool, s Schema) error {
	if blank {
		return ErrBlank
	}
	_, err := s.Behind(c, false)
	return err
}
