package tracing

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// ExporterFromEnvironment returns the exporter that the standard OTEL_* variables ask for, or nil if
// they ask for none. It has the SDK, which is global to the process, report its failures to log.
func ExporterFromEnvironment(ctx context.Context, log *slog.Logger) (sdk.SpanExporter, error) {
	switch kind := word("OTEL_TRACES_EXPORTER"); {
	case word("OTEL_SDK_DISABLED") == "true", kind == "none", kind == "" && setting("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and must be otlp or none", kind)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing failed", "error", err) }))
	switch protocol := setting("PROTOCOL"); protocol {
	case "", "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, and must be http/protobuf, http/json or grpc", protocol)
	}
}

func setting(name string) string {
	return cmp.Or(word("OTEL_EXPORTER_OTLP_TRACES_"+name), word("OTEL_EXPORTER_OTLP_"+name))
}

func word(variable string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(variable))) }
