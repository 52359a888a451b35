package api

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reknock/reknock/client"
)

const keepsTheRest = "Settings that are left out stay as they are, at any depth, unless replace or unset says otherwise. A list counts as one value."

// The bodies of the set routes. They have the settings of answers and of the config file, but only the name is required.
type (
	queueSettings struct {
		client.QueueSettings
		client.Change
	}
	providerSettings struct {
		client.ProviderSettings
		client.Change
	}
	setScheduleRequest struct {
		client.ScheduleSettings
		client.Change
		Payload json.RawMessage `json:"payload,omitzero" doc:"Any JSON value, up to 1 MiB. Default: null."`
	}
)

// TransformSchema implements huma.SchemaTransformer.
func (queueSettings) TransformSchema(r huma.Registry, s *huma.Schema) *huma.Schema {
	return nameOnly(r, s)
}

// TransformSchema implements huma.SchemaTransformer.
func (setScheduleRequest) TransformSchema(r huma.Registry, s *huma.Schema) *huma.Schema {
	return nameOnly(r, s)
}

func nameOnly(r huma.Registry, s *huma.Schema) *huma.Schema {
	s = partial(r, s)
	s.Required = []string{"name"}
	return s
}

// partial returns a copy of an object's schema that requires nothing, at any depth. An object
// within it that has to change for that is registered once more, as Webhook is as WebhookChange.
func partial(r huma.Registry, s *huma.Schema) *huma.Schema {
	result := new(*s)
	result.Required, result.Properties = nil, maps.Clone(s.Properties)
	for name, property := range s.Properties {
		whole := r.SchemaFromRef(property.Ref)
		if whole == nil {
			continue
		}
		if part := partial(r, whole); !reflect.DeepEqual(part, whole) {
			reference := new(*property)
			reference.Ref += "Change"
			result.Properties[name], r.Map()[path.Base(reference.Ref)] = reference, part
		}
	}
	return result
}
