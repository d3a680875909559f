"""Exports a retrieval trace once in each encoding, with OpenTelemetry's own exporters. Each span is a request of its own."""
import os

from opentelemetry.exporter.otlp.json.http.trace_exporter import OTLPSpanExporter as JsonExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as ProtobufExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

for encoding, exporter in [("protobuf", ProtobufExporter), ("json", JsonExporter)]:
    for compression in ["none", "gzip"]:
        os.environ["OTEL_EXPORTER_OTLP_COMPRESSION"] = compression
        provider = TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(exporter()))
        tracer = provider.get_tracer("test")
        question = f"python {encoding} {compression}"
        kind = "openinference.span.kind"
        with tracer.start_as_current_span("turn", attributes={kind: "CHAIN", "input.value": question, "output.value": "At noon."}):
            tracer.start_span("search", attributes={kind: "RETRIEVER", "retrieval.documents.0.document.content": "Noon."}).end()
            tracer.start_span("call", attributes={kind: "LLM", "input.value": f"Use this: Noon. {question}", "output.value": "At noon."}).end()
        provider.shutdown()
