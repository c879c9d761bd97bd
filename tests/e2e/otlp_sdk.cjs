// Exports through OpenTelemetry's SDK. The arguments are the URL, the encoding and the temporality.
const assert = require("node:assert");
const { diag, DiagLogLevel, ValueType } = require("@opentelemetry/api");
const json = require("@opentelemetry/exporter-metrics-otlp-http");
const protobuf = require("@opentelemetry/exporter-metrics-otlp-proto");
const { resourceFromAttributes } = require("@opentelemetry/resources");
const {
  AggregationType,
  MeterProvider,
  PeriodicExportingMetricReader,
} = require("@opentelemetry/sdk-metrics");
const { setTimeout: sleep } = require("node:timers/promises");

async function main(url, encoding, temporality) {
  // The SDK only logs a failed export, a partial success or a reply that it cannot read.
  const complaints = [];
  const complain = (...words) => complaints.push(words.join(" "));
  diag.setLogger({ error: complain, warn: complain }, DiagLogLevel.WARN);

  const exporter = new { json, protobuf }[encoding].OTLPMetricExporter({
    url,
    compression: "gzip",
    temporalityPreference: json.AggregationTemporalityPreference[temporality.toUpperCase()],
  });
  const provider = new MeterProvider({
    resource: resourceFromAttributes({
      "service.name": "cart",
      "service.instance.id": "7",
      "host.name": "a",
    }),
    readers: [new PeriodicExportingMetricReader({ exporter })],
    views: [
      { instrumentName: "body.size", aggregation: { type: AggregationType.EXPONENTIAL_HISTOGRAM } },
    ],
  });

  const meter = provider.getMeter("tests");
  const requests = meter.createCounter("http.requests", { valueType: ValueType.INT });
  const queue = meter.createUpDownCounter("queue.length");
  const heat = meter.createGauge("room.heat", { unit: "Cel" });
  const advice = { explicitBucketBoundaries: [0.1, 1] };
  const duration = meter.createHistogram("http.duration", { unit: "s", advice });
  const size = meter.createHistogram("body.size", { unit: "By" });
  let cpuSeconds = 0;
  meter.createObservableCounter("cpu.time", { unit: "s" }).addCallback((result) => {
    result.observe(cpuSeconds);
  });
  meter.createObservableGauge("cpu.use", { unit: "1" }).addCallback((result) => {
    result.observe(0.25);
  });

  for (const round of [1, 2]) {
    requests.add(2 + round, { "http.status": 200 });
    queue.add(round === 1 ? 5 : -7);
    heat.record(20.5 + round);
    for (const seconds of [0.0625, 0.5, 2]) duration.record(seconds);
    for (const bytes of [0, 3, 100, 100, 5000]) size.record(bytes);
    cpuSeconds += 1.5;
    await provider.forceFlush();
    // Its clock has milliseconds, and of two points at one time the later wins.
    await sleep(5);
  }
  await provider.shutdown();
  assert.deepStrictEqual(complaints, []);
}

main(...process.argv.slice(2));
