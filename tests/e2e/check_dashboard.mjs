// Validates dashboards on stdin against the types that Grafana publishes.
import { readFileSync } from "node:fs";
import process from "node:process";
import Ajv from "ajv";
import { createGenerator } from "ts-json-schema-generator";

const types = "../../node_modules/@grafana/schema/dist/types/raw/dashboard/x/types.gen.d.ts";
const schema = createGenerator({
  path: `${import.meta.dirname}/${types}`,
  type: "Dashboard",
  skipTypeCheck: true,
}).createSchema("Dashboard");

const validate = new Ajv({ allErrors: true, strict: false }).compile(schema);
// One dashboard a line in, and one list of errors a line out, since the above is slow.
for (const line of readFileSync(0, "utf8").trim().split("\n")) {
  validate(JSON.parse(line));
  process.stdout.write(`${JSON.stringify(validate.errors ?? [])}\n`);
}
