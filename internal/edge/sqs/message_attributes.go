package sqs

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/sqs/message"
)

// text is a string that must come back exactly.
type text string

// UnmarshalJSON turns a string that is not Unicode, such as half an emoji, into one that SQS refuses.
// To read it as usual would change it without a word, or fail the whole batch.
func (t *text) UnmarshalJSON(raw []byte) error {
	unquoted, err := jsontext.AppendUnquote(nil, raw)
	switch kind := jsontext.Value(raw).Kind(); {
	case kind == 'n':
	case kind != '"':
		return err
	case err != nil:
		*t = "\uffff"
	default:
		*t = text(unquoted)
	}
	return nil
}

// attribute is one of a message.
type attribute struct {
	DataType         string
	StringValue      text        `json:",omitzero"`
	BinaryValue      []byte      `json:",omitzero"`
	StringListValues few[string] `json:",omitzero"`
	BinaryListValues few[[]byte] `json:",omitzero"`
}

type attributes map[string]attribute

const (
	stringType  = "String"
	binaryType  = "Binary"
	traceHeader = "AWSTraceHeader"
)

// baseType is without the label that may follow it.
func (a attribute) baseType() string {
	base, _, _ := strings.Cut(a.DataType, ".")
	return base
}

func (all attributes) size() (bytes int) {
	for name, a := range all {
		bytes += len(name) + len(a.DataType) + len(a.StringValue) + len(a.BinaryValue)
	}
	return bytes
}

func (all attributes) check() (err error) {
	if len(all) > message.MostAttributes {
		return invalidParameter.with("Number of message attributes [%d] exceeds the allowed maximum [%d].", len(all), message.MostAttributes)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		err = cmp.Or(err, checkAttributeName(name), all[name].check(name))
	}
	return err
}

func checkAttributeName(name string) error {
	if !message.IsName(name) {
		return invalidParameter.with("The message attribute name '%.256s' is invalid. "+
			"Attribute name can contain A-Z, a-z, 0-9, underscore (_), hyphen (-), and period (.) characters.", name)
	} else if message.IsReserved(name) {
		return invalidParameter.with("The message attribute name '%s' is invalid. Names that begin with 'AWS.' or 'Amazon.' are reserved.", name)
	}
	return nil
}

var numberForm = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

func (a attribute) check(name string) error {
	var fault string
	switch base := a.baseType(); {
	case base != stringType && base != "Number" && base != binaryType || len(a.DataType) > 256 || !message.IsText(a.DataType):
		fault = "has an invalid message attribute type, the set of supported type prefixes is Binary, Number, and String"
	case a.StringListValues.count+a.BinaryListValues.count > 0:
		fault = "has a list of values, which SQS does not implement"
	case (base == binaryType) != (len(a.BinaryValue) > 0) || (base == binaryType) != (a.StringValue == ""):
		fault = "must contain a non-empty value of type '" + base + "', and no other"
	case base != binaryType && !message.IsText(string(a.StringValue)):
		fault = "has a character that XML does not allow"
	case base == "Number" && !numberForm.MatchString(string(a.StringValue)):
		fault = "has a value that is not a number"
	default:
		return nil
	}
	return invalidParameter.with("The message attribute '%.256s' %s.", name, fault)
}

// checkSystem is check for the system attributes of a send.
func (all attributes) checkSystem() error {
	for name, a := range all {
		if name != traceHeader || a.DataType != stringType {
			return invalidParameter.with("Message system attribute '%.256s' is invalid. The only one is %s, of the type String.", name, traceHeader)
		} else if err := a.check(name); err != nil {
			return err
		}
	}
	return nil
}

// md5 is the digest that the SDKs verify, or "" for no attributes.
func (all attributes) md5() string {
	if len(all) == 0 {
		return ""
	}
	var data []byte
	put := func(field string) { data = append(binary.BigEndian.AppendUint32(data, uint32(len(field))), field...) }
	for _, name := range slices.Sorted(maps.Keys(all)) {
		a, transport := all[name], byte(1)
		if a.baseType() == binaryType {
			transport = 2
		}
		put(name)
		put(a.DataType)
		data = append(data, transport)
		put(string(a.StringValue) + string(a.BinaryValue))
	}
	return md5Of(data)
}

func md5Of(data []byte) string {
	sum := md5.Sum(data)
	return hex.EncodeToString(sum[:])
}

// headers is what a native worker sees of them.
func (all attributes) headers() map[string]string {
	headers := make(map[string]string, len(all))
	for name, a := range all {
		if a.StringValue != "" && len(name) <= limit.ID {
			headers[name] = string(a.StringValue)
		}
	}
	return headers
}

// plain reports whether the headers say all about them.
func (all attributes) plain() bool {
	for name, a := range all {
		if a.DataType != stringType || len(name) > limit.ID {
			return false
		}
	}
	return true
}

func (all attributes) toStore() map[string]message.Attribute {
	stored := make(map[string]message.Attribute, len(all))
	for name, a := range all {
		if a.StringValue != "" {
			stored[name] = message.Attribute{Type: a.DataType, Text: new(string(a.StringValue))}
		} else {
			stored[name] = message.Attribute{Type: a.DataType, Bytes: a.BinaryValue}
		}
	}
	return stored
}

// attributesOf returns those that were stored with their types, and the other headers as strings.
func attributesOf(stored map[string]message.Attribute, headers map[string]string) attributes {
	all := attributes{}
	for name, value := range headers {
		if value != "" {
			all[name] = attribute{DataType: stringType, StringValue: text(value)}
		}
	}
	for name, a := range stored {
		all[name] = attribute{DataType: a.Type, StringValue: text(*cmp.Or(a.Text, new(""))), BinaryValue: a.Bytes}
	}
	return all
}

// keep leaves those that a receive has asked for: by name, by a prefix that ends in .*, or all.
func (all attributes) keep(asked []string) attributes {
	maps.DeleteFunc(all, func(name string, _ attribute) bool {
		return !slices.ContainsFunc(asked, func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, ".*")
			return pattern == name || pattern == "All" || pattern == "*" || wild && strings.HasPrefix(name, prefix)
		})
	})
	return all
}
