package store

import (
	"context"

	"github.com/reknock/reknock/internal/store/sqlite"
)

// Rig lets a test at what no user can reach. The zero Rig changes nothing.
type Rig struct {
	SQLite sqlite.Tuning
	// Yield is called before each read or write, and what it returns is called afterwards.
	// By having them wait, a simulation decides in which order goroutines go on.
	Yield func(context.Context) (after func())
}
