// Says what answered a query: raw data, a tier or an aggregate.

import { type Source } from "../base/api";
import { element } from "../base/dom";
import { countOf } from "../base/format";

function describe(source: Source): [name: string, amount: string, meaning: string] {
  switch (source.kind) {
    case "raw":
      return ["Raw", countOf(source.samples, "sample"), "Samples as they were written"];
    case "tier":
      return ["Tier", countOf(source.buckets, "bucket"), "Older data, downsampled by a policy"];
    case "aggregate":
      return [
        `Aggregate ${source.name}`,
        `${countOf(source.storedSteps, "step")} stored`,
        `${source.automatic ? "Read in place of its expression" : "Read by name"}, with ` +
          `${countOf(source.evaluatedSteps, "step")} evaluated on the spot`,
      ];
  }
}

export function sourceBadge(source: Source): HTMLElement {
  const [name, amount, title] = describe(source);
  const className = `badge ${source.kind}`;
  return element("span", { className, title }, element("b", {}, name), ` ${amount}`);
}
