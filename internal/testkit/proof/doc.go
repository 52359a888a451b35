// Package proof tests the promises under faults: a seeded simulation of a whole server in virtual time,
// and a power cut or a failure at each write to its disk. docs/promises.md says what they show.
package proof
