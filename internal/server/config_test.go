package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reknock/reknock/internal/server"
)

func load(t *testing.T, text string) (server.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "reknock.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return server.LoadConfig(path, nil)
}

func mustLoad(t *testing.T, text string) server.Config {
	t.Helper()
	config, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestAConfigReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "queues:\n  - name: sms\n    topics: [shipment.*]\n    retry:\n      max_attempts: 5\n"
	want := mustLoad(t, clean)
	if q := want.Queues[0]; q.Name != "sms" || q.Topics[0] != "shipment.*" || q.Retry.MaxAttempts != 5 {
		t.Fatalf("read %+v", q)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          utf16,
		"blank lines":     "\n\n" + strings.ReplaceAll(clean, "\n", "  \n\n"),
		"no last newline": strings.TrimSpace(clean),
		"document marks":  "---\n# ours\n" + clean + "---\n",
		"JSON":            `{"queues": [{"name": "sms", "topics": ["shipment.*"], "retry": {"max_attempts": "5"}}]}`,
	} {
		if got := mustLoad(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: read %+v", name, got)
		}
	}
}

func TestAConfigMayBeEmptyOrShareSettings(t *testing.T) {
	if config := mustLoad(t, "# nothing yet\n"); len(config.Queues) != 0 {
		t.Errorf("read %+v", config)
	}
	config := mustLoad(t, "queues:\n  - &a {name: a, max_redrives: 9}\n  - <<: *a\n    name: 007\n")
	if q := config.Queues[1]; q.Name != "007" || *q.MaxRedrives != 9 {
		t.Errorf("read %+v", q)
	}
}

func TestAVariableIsOnlyEverAValue(t *testing.T) {
	const awkward = `x": [y] # ${AGAIN}`
	t.Setenv("AUTH", awkward)
	t.Setenv("TRIES", "7")
	q := mustLoad(t, `
# ${NOT_SET} in a comment is no reference
queues:
  - name: q
    retry:
      max_attempts: ${TRIES}
    push:
      webhook:
        url: https://example.com/$${literal}
        headers:
          Authorization: Bearer ${AUTH}
`).Queues[0]
	if hook := q.Push.Webhook; hook.Headers["Authorization"] != "Bearer "+awkward || !strings.HasSuffix(hook.URL, "/${literal}") || q.Retry.MaxAttempts != 7 {
		t.Errorf("read %+v with %+v", q, hook)
	}
}

func TestAConfigErrorNamesLineAndKey(t *testing.T) {
	t.Setenv("BAD_SECRET", "hunter2")
	const first = "queues:\n  - name: a\n"
	const hook = first + "    push:\n      webhook:\n        url: https://example.com\n"
	for text, want := range map[string]string{
		"queus: []\n": "line 1: queus is not known",
		first + "  - name: b\n    retry:\n      max_attemps: 3\n":                    "line 5: queues[1].retry.max_attemps is not known",
		first + "    lease: 30\n":                                                    "line 3: queues[0].lease must be a duration",
		first + "    topics:\n      - ok\n      - not ok\n":                          "line 5: queues[0].topics[1] must be",
		first + "  - lease: 1m\n":                                                    "line 3: queues[1].name is required",
		first + "  - name: a\n":                                                      "line 3: queues[1].name is a, like",
		first + "    name: b\n":                                                      `line 3: mapping key "name" already defined`,
		first + "    lease: 1m: 2\n":                                                 "line 3: mapping values",
		first + "    topics: [*.paid]\n":                                             "line 3: did not find expected alphabetic or numeric character; check the indentation near there, and quote",
		first + "    retry:\n      by_class:\n        404:\n          kind: fatal\n": "line 6: queues[0].retry.by_class[404].kind",
		hook + "        headers:\n          X-Key:\n":                                "line 7: queues[0].push.webhook.headers.X-Key is empty",
		first + "---\n" + first:                                                      "line 3: a second document",
		hook + "        secrets:\n          - ${NOT_SET}\n":                          "line 7: queues[0].push.webhook.secrets[0] needs the environment variable NOT_SET",
		hook + "        secrets:\n          - ${BAD_SECRET}\n":                       "line 7: queues[0].push.webhook.secrets[0] must be whsec_",
		strings.Replace(hook, "https://example.com", "http://x", 1):                  "line 5: queues[0].push.webhook.url is plain HTTP",
	} {
		_, err := load(t, text)
		if err == nil || !strings.Contains(err.Error(), "reknock.yaml, "+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngave: %v\nwant: %s", text, err, want)
		}
	}
}

func TestASchedulesPayloadKeepsItsOrderAndItsDigits(t *testing.T) {
	t.Setenv("REGION", `e"u`)
	const begin = "schedules:\n  - &s\n    name: s\n    cron: '@daily'\n    topic: t\n    payload: "
	for yaml, want := range map[string]string{
		`{z: 9007199254740993, a: 1.10, 1: [True, ~, no, "5", 007, +15550100], r: "${REGION}"}`: `{"z":9007199254740993,"a":1.10,"1":[true,null,"no","5","007","+15550100"],"r":"e\"u"}`,
		`"$${x}"`: `"${x}"`, "[&a {n: 1}, *a]": `[{"n":1},{"n":1}]`, "": "null",
	} {
		for _, s := range mustLoad(t, begin+yaml+"\n  - {<<: *s, name: copy}\n").Schedules {
			if string(s.Payload) != want {
				t.Errorf("%s: read %s", yaml, s.Payload)
			}
		}
	}
	for yaml, cause := range map[string]string{"{a: 1, a: 2}": "once", "&a [*a]": "nested", "{<<: {a: 1}}": "merge", `"${UNSET}"`: "UNSET"} {
		if _, err := load(t, begin+yaml); err == nil || !strings.Contains(err.Error(), "line 6: schedules[0].payload") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", yaml, err)
		}
	}
}

func TestAWrongConnectorIsRefusedByNameAndShowsNoPassword(t *testing.T) {
	const rabbit, source = "connectors: [{name: c, rabbitmq: {url: 'amqp://h'}}]\n", "sources: [{name: s, broker: {topic: t, connector: c, from: a, %s}}]"
	for text, want := range map[string]string{
		"connectors: [{name: c}]":                                                                   "add one of rabbitmq",
		"connectors: [{name: c, redis: {url: 'redis://h'}, sqs: {}}]":                               "connectors[0].redis comes with sqs",
		"connectors: [{name: c, rabbitmq: {url: 'amqp://u:s3cret%zz@h'}}]":                          "connectors[0].rabbitmq.url must be like",
		"connectors: [{name: c, rabbitmq: {url: 'amqp://u:12/s3cret@h'}}]":                          "goes in password",
		"connectors: [{name: c, redis: {url: 'http://u:s3cret@h'}}]":                                "rediss://HOST:PORT",
		"connectors: [{name: c, redis: {url: 'redis://h', tls: {}}}]":                               "redis.tls would not be used",
		"connectors: [{name: c, redis: {url: 'rediss://h', tls: {ca: nowhere.pem}}}]":               "redis.tls.ca is wrong",
		"connectors: [{name: c, kafka: {brokers: ['u:s3cret@h:1']}}]":                               "kafka.brokers[0] must be like",
		"connectors: [{name: c, sqs: {secret_access_key: s3cret}}]":                                 "go together",
		"connectors: [{name: c, smtp: {url: 'smtp://u:s3cret@h', from: nobody}}]":                   "smtp.from must be like",
		rabbit + "queues: [{name: q, push: {connector: {name: d, to: a}}}]":                         "line 2: queues[0].push.connector.name",
		rabbit + "queues: [{name: q, push: {connector: {name: c}}}]":                                "push.connector.to is required",
		rabbit + "queues: [{name: q, push: {connector: {name: c}, webhook: {url: x}}}]":             "both a webhook and a connector",
		rabbit + "sources: [{name: s}]":                                                             "outbox or broker is required",
		rabbit + "sources: [{name: s, broker: {connector: c, from: a}}]":                            "broker.topic or queues is required",
		rabbit + fmt.Sprintf(source, "set_aside: a"):                                                "would come again",
		rabbit + fmt.Sprintf(source, "group: g"):                                                    "for Redis and Kafka only",
		"connectors: [{name: c, smtp: {url: 'smtp://h', from: a@b.c}}]\n" + fmt.Sprintf(source, ""): "cannot be received from",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
