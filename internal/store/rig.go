package store

import "context"

// Rig lets a test at what no user can reach. The zero Rig changes nothing.
type Rig struct {
	// VFS names the file system that SQLite is to use, and Pragmas follow those of its writer.
	VFS, Pragmas string
	// Unfiled lowers the number of digests that SQLite's store holds in memory, so that a few events have it file them.
	Unfiled int
	// Yield is called before each read or write, and what it returns is called afterwards.
	// By having them wait, a simulation decides in which order goroutines go on.
	Yield func(context.Context) (after func())
}
