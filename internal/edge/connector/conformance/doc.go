// Package conformance has the one suite of tests that every connector passes, and the servers that it runs against.
//
// A new connector needs a rig, which reaches its server by other means than the connector, and a line in TestConnectors.
package conformance
