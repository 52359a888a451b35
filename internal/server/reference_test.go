package server_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/manual"
)

func TestTheReferenceHasEachConfigKey(t *testing.T) {
	var page string
	for list := range reflect.TypeFor[server.Config]().Fields() {
		name, _, _ := strings.Cut(list.Tag.Get("json"), ",")
		page += "\n## " + name + "\n\n| Key | |\n|---|---|\n" + keysOf(t, list.Type.Elem(), "")
	}
	manual.Hold(t, "docs/reference/config.md", page)
}

func keysOf(t *testing.T, settings reflect.Type, prefix string) (rows string) {
	for field := range settings.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		part, below := field.Type, name+"."
		if part.Kind() == reflect.Map {
			below += "NAME."
		}
		if part.Kind() == reflect.Map || part.Kind() == reflect.Pointer {
			part = part.Elem()
		}
		_, isText := reflect.New(part).Interface().(interface{ UnmarshalText([]byte) error })
		if field.Anonymous {
			rows += keysOf(t, part, prefix)
			continue
		}
		hasKeys, text := part.Kind() == reflect.Struct && !isText, field.Tag.Get("doc")
		if text == "" && !hasKeys {
			t.Errorf("%s%s has no doc tag", prefix, name)
		} else if text != "" {
			rows += manual.Row(prefix+name, facts(field, options == "" || field.Tag.Get("required") == "true")+text+defaultOf(field))
		}
		if hasKeys && (name != "tls" || prefix == "rabbitmq.") { // the others are the same
			rows += keysOf(t, part, prefix+below)
		}
	}
	return rows
}

func facts(field reflect.StructField, required bool) (text string) {
	if required {
		text = "Required. "
	}
	if field.Type == reflect.TypeFor[[]string]() {
		text += "A list. "
	}
	if values := field.Tag.Get("enum"); values != "" {
		text += "Takes " + strings.ReplaceAll(values, ",", ", ") + ". "
	}
	return text
}

func defaultOf(field reflect.StructField) string {
	if value := field.Tag.Get("default"); value != "" {
		return " Default: " + value + "."
	}
	return ""
}
