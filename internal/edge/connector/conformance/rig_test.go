package conformance

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// password would break a URL, and must show nowhere.
const password = "s3cret/p@ss?word"

type message struct {
	id, group string // where the broker has them
	body      string
	headers   map[string]string
}

// rig is a server that speaks only TLS, and that wants a login if it can.
type rig interface {
	// connector returns the settings in YAML. trust is those of TLS.
	connector(password, trust string) string
	// create makes a place to send to, and returns its name.
	create(t *testing.T) string
	// take removes and returns what has arrived.
	take(t *testing.T, place string) []message
	// refuseAll has the server take no message at all, while it still answers.
	refuseAll(t *testing.T) (mend func())
	stop()
	start(t *testing.T)
	traits() traits
	files() *host
}

type brokerRig interface {
	rig
	put(t *testing.T, place string, messages ...message)
	// createStrict makes a place that loses a message which is handed back once, if the broker has such a limit.
	createStrict(t *testing.T) string
	// remake deletes a place, and makes it again.
	remake(t *testing.T, place string)
}

// deadLetterRig makes places that have a dead-letter queue.
type deadLetterRig interface {
	brokerRig
	createWithDLQ(t *testing.T) (place, dlq string)
	// reject fails n messages of a place until the broker has moved them.
	reject(t *testing.T, place string, n int)
}

// traits are where brokers differ in earnest.
type traits struct {
	kind        string
	source      string // further settings of one
	small       bool   // it is set to refuse a message of tooLarge bytes
	makesPlaces bool
	wrongLogin  string // the class, or "" if any login will do
	log         bool   // each source gets all messages
	textOnly    bool
	ordered     bool   // a message's group becomes its order key
	publishedID bool   // a message has the id that its publisher gave it, or none
	class       string // of a dead letter
}

const tooLarge = 300_000

// host is a folder with a certificate, and a server in it.
type host struct {
	*sandbox.Sandbox
	port   int
	places atomic.Int64
	halt   func()
}

func newHost(t *testing.T) *host {
	box, err := sandbox.New(sandbox.Same)
	check(t, err)
	h := &host{Sandbox: box, port: freePort(t), halt: func() {}}
	t.Cleanup(func() { h.stop(); box.Remove() })
	check(t, servertest.WriteCertificate(h.file("cert.pem"), h.file("key.pem")))
	return h
}

func (h *host) files() *host            { return h }
func (h *host) stop()                   { h.halt() }
func (h *host) file(name string) string { return filepath.Join(h.Dir, name) }
func (h *host) address() string         { return fmt.Sprint("127.0.0.1:", h.port) }
func (h *host) newName() string         { return fmt.Sprint("place-", h.places.Add(1)) }

func (h *host) trust() string {
	return fmt.Sprintf("{ca: %[1]s, cert: %[1]s, key: %[2]s}", h.file("cert.pem"), h.file("key.pem"))
}

func (h *host) tls(t *testing.T) *tls.Config {
	config, err := (&connector.TLS{CA: h.file("cert.pem"), Cert: h.file("cert.pem"), Key: h.file("key.pem")}).Config("127.0.0.1")
	check(t, err)
	return config
}

// run starts a server that stop ends as a crash would.
func (h *host) run(t *testing.T, answers func(context.Context) error, command ...string) {
	var err error
	h.halt, err = h.Spawn(command, "KILL")
	check(t, cmp.Or(err, h.Await(strings.Join(command, " "), answers)))
}

func freePort(t *testing.T) int {
	port, err := sandbox.FreePort()
	check(t, err)
	return port
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is Reknock with connector c to a rig.
type node struct {
	*servertest.Server
	rig rig
}

// config writes a file that declares the connector as the rig would have it, and whatever more.
func config(t *testing.T, r rig, more string) string {
	return configWith(t, r, r.connector(password, r.files().trust()), more)
}

func configWith(t *testing.T, r rig, settings, more string) string {
	path := filepath.Join(t.TempDir(), "reknock.yaml")
	check(t, os.WriteFile(path, fmt.Appendf(nil, "connectors: [{name: c, %s: %s}]\n%s", r.traits().kind, settings, more), 0o600))
	return path
}

func start(t *testing.T, r rig, configFile string) node {
	return startOn(t, r, configFile, storetest.SQLite.New(t))
}

func startOn(t *testing.T, r rig, configFile, db string) node {
	t.Helper()
	n := node{servertest.Node(t, db), r}
	var err error
	n.Options.Config, err = server.LoadConfig(configFile, nil)
	n.Check(err)
	n.Restart()
	return n
}

// arrived waits for so many messages, and returns all that came by then.
func (n node) arrived(place string, count int) (all []message) {
	n.Helper()
	n.Eventually(fmt.Sprint(count, " messages in ", place), func() bool {
		all = append(all, n.rig.take(n.T, place)...)
		return len(all) >= count
	})
	return all
}
