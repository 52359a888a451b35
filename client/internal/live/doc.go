// Package live has the tests of the SDK that need a server. They are not beside it, since go mod tidy
// would then have each of its users download all that the server depends on.
package live
