package tracing

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// ExporterFromEnvironment returns the exporter that the standard OTEL_* variables ask for, or nil if
// they ask for none. It has the SDK, which is global to the process, report its failures to log.
func ExporterFromEnvironment(ctx context.Context, log *slog.Logger) (sdk.SpanExporter, error) {
	kinds := strings.Split(strings.ReplaceAll(word("OTEL_TRACES_EXPORTER"), " ", ""), ",")
	if word("OTEL_SDK_DISABLED") == "true" || kinds[0] == "" && setting("ENDPOINT") == "" {
		return nil, nil
	}
	// These variables are often set for all processes of a machine, so they are no reason not to start.
	if i := slices.IndexFunc(kinds, func(kind string) bool { return kind != "" && kind != "otlp" && kind != "none" }); i >= 0 {
		log.Warn("OTEL_TRACES_EXPORTER names an exporter that Reknock lacks; it has otlp", "exporter", kinds[i])
	}
	if kinds[0] != "" && !slices.Contains(kinds, "otlp") {
		return nil, nil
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
