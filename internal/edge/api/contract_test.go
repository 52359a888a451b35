package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/testkit/manual"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

const committed = "docs/reference/openapi.json"

// The committed document can only be replaced by one that keeps its clients working, so it stands for all before it.
func TestTheCommittedDocumentIsTheServersAndNoChangeBreaksIt(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		var served bytes.Buffer
		s.Check(json.Indent(&served, []byte(s.Do(http.MethodGet, "/openapi.json", "", "").OK().Body), "", " "))
		if found := breaks(documentIn(s.T, manual.Read(s.T, committed)), documentIn(s.T, served.String())); len(found) > 0 {
			s.Fatalf("programs that were written against %s would break:\n%s", committed, strings.Join(found, "\n"))
		}
		manual.Hold(s.T, committed, served.String())
	})
}

func TestWhatCountsAsABreakingChange(t *testing.T) {
	const schemas, publish = "components schemas ", "paths /v1/event/publish post "
	for _, c := range []struct{ at, becomes, breaks string }{
		{schemas + "Event properties weight", `{"type":"integer"}`, ""},
		{schemas + "Event required", `[]`, ""},
		{schemas + "Event properties id minLength", `null`, ""},
		{schemas + "Event properties id description", `"Reworded."`, ""},
		{schemas + "Lease properties node", `{"type":"string"}`, ""},
		{schemas + "Ack properties outcome enum", `["delivered","duplicate","obsolete","skipped"]`, ""},
		{"paths /v1/queue/pause/{queue} post security", `[{"token":["retry"]}]`, ""},
		{"paths /v1/event/peek", `{"get":{}}`, ""},

		{"paths /v1/event/publish", `null`, "post /v1/event/publish is gone"},
		{publish + "security", `[{"token":["admin"]}]`, "needs another scope"},
		{"paths /v1/event/cancel post security", `[{"token":["operate"]}]`, "needs another scope"},
		{schemas + "Event properties entity", `null`, "request.entity is gone"},
		{schemas + "Event required", `["payload","id"]`, "request.id has become required"},
		{schemas + "Event properties entity maxLength", `100`, "request.entity has a tighter maxLength"},
		{schemas + "Event properties id minLength", `2`, "request.id has a tighter minLength"},
		{schemas + "Event properties queues items type", `"integer"`, "request.queues[] has another type"},
		{schemas + "Debounce properties wait format", `"duration"`, "request.debounce.wait has another format"},
		{schemas + "ConsumeRequest properties max default", `10`, "request.max has another default"},
		{schemas + "Ack properties outcome enum", `["delivered"]`, "request.outcome no longer takes obsolete"},
		{schemas + "NackItem properties class", `null`, "request.items[]#1.class is gone"},
		{schemas + "Lease properties key", `null`, "answer.items[].key is gone"},
		{schemas + "Published required", `["id"]`, "answer.duplicate may now be missing"},
		{schemas + "Error properties code", `null`, "refusal.code is gone"},
		{schemas + "Error properties code x-extensible-enum", `["invalid"]`, "refusal.code has lost stale_receipt"},
		{schemas + "Delivery properties state x-extensible-enum", `["pending"]`, "answer.state has lost dead"},
		{"paths /v1/event/get get parameters", `[]`, "query.id is gone"},
		{"paths /v1/event/get get parameters", `[{"name":"id","required":true,"schema":{}},{"name":"at","required":true}]`, "query.at has become required"},
	} {
		before, after := documentIn(t, manual.Read(t, committed)), documentIn(t, manual.Read(t, committed))
		path := strings.Fields(c.at)
		parent, last := after.at(path[:len(path)-1]...), path[len(path)-1]
		if parent[last] = documentIn(t, `{"it":`+c.becomes+`}`)["it"]; parent[last] == nil {
			delete(parent, last)
		}
		if found := strings.Join(breaks(before, after), "\n"); (found == "") != (c.breaks == "") || !strings.Contains(found, c.breaks) {
			t.Errorf("with %s as %s:\n%s", c.at, c.becomes, found)
		}
	}
}

type object map[string]any

func documentIn(t *testing.T, text string) (o object) {
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

func (o object) at(path ...string) object {
	for _, name := range path {
		o, _ = o[name].(map[string]any)
	}
	return o
}

func (o object) list(name string) []any {
	list, _ := o[name].([]any)
	return list
}

// scopes has those of which a route needs one. That of an open route is empty.
func (o object) scopes() []client.Scope {
	scopes := []client.Scope{""}
	for i, match := range regexp.MustCompile(`token:\[(\w+)\]`).FindAllStringSubmatch(fmt.Sprint(o["security"]), -1) {
		scopes = append(scopes[:i], client.Scope(match[1]))
	}
	return scopes
}

// query returns an operation's parameters as the schema of an object.
func (o object) query() object {
	properties, required := map[string]any{}, []any{}
	for _, each := range o.list("parameters") {
		p := each.(map[string]any)
		if properties[p["name"].(string)] = p["schema"]; p["required"] == true {
			required = append(required, p["name"])
		}
	}
	return object{"properties": properties, "required": required}
}

// comparison goes by what each route takes and gives. So a type may be renamed, and an answer may gain fields and values.
type comparison struct {
	before, after object
	found         []string
}

func breaks(before, after object) []string {
	c := comparison{before: before, after: after}
	for path := range before.at("paths") {
		for method := range before.at("paths", path) {
			c.operation(method+" "+path, before.at("paths", path, method), after.at("paths", path, method))
		}
	}
	return slices.Sorted(slices.Values(c.found))
}

func (c *comparison) unless(holds bool, format string, args ...any) {
	if !holds {
		c.found = append(c.found, fmt.Sprintf(format, args...))
	}
}

func (c *comparison) operation(route string, old, now object) {
	if c.unless(now != nil, "%s is gone", route); now == nil {
		return
	}
	c.unless(old["operationId"] == now["operationId"], "%s has another operationId", route)
	for _, had := range old.scopes() {
		c.unless(slices.ContainsFunc(now.scopes(), func(needed client.Scope) bool { return auth.Includes(had, needed) }), "%s needs another scope", route)
	}
	c.schema(route+": query", old.query(), now.query(), true)
	for part, path := range map[string][]string{
		"request": {"requestBody", "content", "application/json", "schema"},
		"answer":  {"responses", "200", "content", "application/json", "schema"},
		"refusal": {"responses", "default", "content", "application/problem+json", "schema"},
	} {
		c.schema(route+": "+part, old.at(path...), now.at(path...), part == "request")
	}
}

func resolved(document, schema object) object {
	if ref, ok := schema["$ref"].(string); ok {
		return document.at(strings.Split(ref, "/")[1:]...)
	}
	return schema
}

func (c *comparison) schema(where string, old, now object, sent bool) {
	if c.unless(old == nil || now != nil, "%s is gone", where); old == nil || now == nil {
		return
	}
	old, now = resolved(c.before, old), resolved(c.after, now)
	for _, key := range []string{"type", "format", "default"} {
		c.unless(reflect.DeepEqual(old[key], now[key]), "%s has another %s", where, key)
	}
	for _, value := range old.list("x-extensible-enum") {
		c.unless(slices.Contains(now.list("x-extensible-enum"), value), "%s has lost %s", where, value)
	}
	if sent {
		c.taken(where, old, now)
	}
	for _, name := range old.list("required") {
		c.unless(sent || slices.Contains(now.list("required"), name), "%s.%s may now be missing", where, name)
	}
	for _, name := range slices.Sorted(maps.Keys(old.at("properties"))) {
		c.schema(where+"."+name, old.at("properties", name), now.at("properties", name), sent)
	}
	c.schema(where+"[]", old.at("items"), now.at("items"), sent)
	c.schema(where+"{}", old.at("additionalProperties"), now.at("additionalProperties"), sent)
	for i, choice := range old.list("oneOf") {
		var same map[string]any
		if choices := now.list("oneOf"); i < len(choices) {
			same = choices[i].(map[string]any)
		}
		c.schema(fmt.Sprint(where, "#", i), choice.(map[string]any), same, sent)
	}
}

// taken checks that the server still takes all that it took.
func (c *comparison) taken(where string, old, now object) {
	for _, name := range now.list("required") {
		c.unless(slices.Contains(old.list("required"), name), "%s.%s has become required", where, name)
	}
	c.unless(now["pattern"] == nil || now["pattern"] == old["pattern"], "%s has another pattern", where)
	c.unless(now["enum"] == nil || old["enum"] != nil, "%s takes only some values", where)
	for _, value := range old.list("enum") {
		c.unless(now["enum"] == nil || slices.Contains(now.list("enum"), value), "%s no longer takes %s", where, value)
	}
	for bound, looser := range map[string]float64{"minimum": -1, "minLength": -1, "minItems": -1, "maximum": 1, "maxLength": 1, "maxItems": 1} {
		was, had := old[bound].(float64)
		is, has := now[bound].(float64)
		c.unless(!has || had && (is-was)*looser >= 0, "%s has a tighter %s", where, bound)
	}
}
