// Package tracing exports each attempt as an OpenTelemetry span.
//
// An attempt may end on another node than it began on, so no span is kept open. Its ids are
// drawn as it begins and stored with it, and whoever ends it makes the whole span from the record.
package tracing

import (
	"context"
	"crypto/rand"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Tracer implements dispatch.Tracer.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// New returns a tracer that exports in batches. It reads the OTEL_* variables for sampling, batching and the resource.
func New(ctx context.Context, exporter sdk.SpanExporter) *Tracer {
	// After an error it has what could be read, and the SDK reports the rest when it reads the variables itself.
	service, _ := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "reknock")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service), sdk.WithIDGenerator(ids{}))
	return &Tracer{provider, provider.Tracer("github.com/reknock/reknock")}
}

// Close exports the spans that are left.
func (t *Tracer) Close(ctx context.Context) error { return t.provider.Shutdown(ctx) }

// Begin has the SDK decide on ids and sampling, by way of a span that is never ended and so never exported.
func (t *Tracer) Begin(parent delivery.Trace) delivery.Span {
	ctx, _ := t.tracer.Start(within(parent), "")
	own := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, own)
	return delivery.Span{Parent: parent, Own: delivery.NewTrace(own["traceparent"], own["tracestate"])}
}

// Hear is a watcher for the store.
func (t *Tracer) Hear(news store.News) {
	for _, c := range news.Changes() {
		if a := c.EndedAttempt(); a != nil && a.Span.Own != "" {
			t.export(c.Delivery, a)
		}
	}
}

// export leaves out the error text, which may quote the payload.
func (t *Tracer) export(d *delivery.Delivery, a *delivery.Attempt) {
	own := trace.SpanContextFromContext(within(a.Span.Own))
	if !own.IsSampled() {
		return
	}
	_, span := t.tracer.Start(context.WithValue(within(a.Span.Parent), ids{}, own), "process "+d.Queue,
		trace.WithSpanKind(trace.SpanKindConsumer), trace.WithTimestamp(a.StartedAt), trace.WithAttributes(
			attribute.String("messaging.system", "reknock"),
			attribute.String("messaging.operation.name", "process"),
			attribute.String("messaging.operation.type", "process"),
			attribute.String("messaging.destination.name", d.Queue),
			attribute.String("messaging.message.id", d.EventID),
			attribute.String("reknock.delivery_id", d.ID.String()),
			attribute.Int("reknock.attempt", a.Number),
			attribute.String("reknock.outcome", string(a.Outcome)),
			attribute.String("reknock.state", string(d.State)),
		))
	if a.Outcome.Failed() {
		span.SetAttributes(attribute.String("error.type", a.Class), attribute.Bool("reknock.maybe_sent", a.MaybeSent))
		span.SetStatus(codes.Error, "")
	}
	span.End(trace.WithTimestamp(a.FinishedAt))
}

func within(t delivery.Trace) context.Context {
	parent, state := t.Parts()
	return propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": parent, "tracestate": state})
}

// ids is the SDK's source of ids. It repeats those that a context has under it as a key, and otherwise draws new ones.
type ids struct{}

func (ids) NewIDs(ctx context.Context) (traceID trace.TraceID, spanID trace.SpanID) {
	if drawn, ok := ctx.Value(ids{}).(trace.SpanContext); ok {
		return drawn.TraceID(), drawn.SpanID()
	}
	_, _ = rand.Read(traceID[:]) // it never fails
	_, _ = rand.Read(spanID[:])
	return traceID, spanID
}

func (g ids) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, spanID := g.NewIDs(ctx)
	return spanID
}
