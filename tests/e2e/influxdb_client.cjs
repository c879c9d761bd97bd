// Writes through InfluxDB's JavaScript client to the URL given as the argument.
const assert = require("node:assert");
const { InfluxDB, Point } = require("@influxdata/influxdb-client");

async function main(url) {
  const client = new InfluxDB({ url, token: "unused" });
  const openWriter = () => client.getWriteApi("org", "home", "s", { maxRetries: 0 });

  const writer = openWriter();
  writer.writePoint(
    new Point("room")
      .tag("place", "hall, north")
      .floatField("celsius", 21.5)
      .intField("people", 3)
      .uintField("visits", 7)
      .booleanField("lit", true)
      .stringField("note", 'a "b"')
      .timestamp(new Date("2024-01-01T00:00:00Z")),
  );
  await writer.flush();
  // Batches of this size are gzipped.
  for (let n = 0; n < 2500; n++) {
    writer.writePoint(new Point("ticks").intField("value", n).timestamp(n));
    if (n % 500 === 0) await writer.flush();
  }
  await writer.close();

  const refused = openWriter();
  refused.writeRecord("m f=");
  await assert.rejects(refused.close(), { statusCode: 400, code: "invalid", message: /line 1/ });
}

main(process.argv[2]);
