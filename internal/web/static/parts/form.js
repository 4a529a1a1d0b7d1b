// A form for the inputs that a schema declares. The service checks them.

import { Fault, parseJSON } from "../client.js";
import { h } from "./dom.js";

/** @typedef {{control: HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement, hint?: string, parse: (text: string) => unknown}} Editor */

/**
 * @param {api.Schema} schema
 * @returns {string}
 */
export function typeName(schema) {
  const types = [schema.type ?? "any"].flat().filter((type) => type !== "null");
  return types.map((type) => (type === "array" && schema.items ? `${typeName(schema.items)}[]` : type)).join(" or ");
}

/** @param {unknown} value */
const spell = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/**
 * @param {api.Schema} schema
 * @returns {Editor}
 */
function editorFor(schema) {
  const placeholder = schema.default === undefined ? undefined : spell(schema.default);
  const choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);
  if (choices) {
    const options = choices.map((choice, i) => h("option", { value: i }, spell(choice)));
    return { control: h("select", {}, h("option", { value: "" }, placeholder && `Default (${placeholder})`), options), parse: (i) => choices[Number(i)] };
  }
  if (schema.type === "number" || schema.type === "integer") {
    const control = h("input", { type: "number", step: schema.type === "number" ? "any" : 1, placeholder });
    return { control, parse: (text) => (/^-?[1-9]\d*$/.test(text) ? parseJSON(text) : Number(text)) };
  }
  const control = h("textarea", { rows: 1, placeholder, spellcheck: "false" });
  if (typeName(schema) === "string[]") return { control, hint: "one per line", parse: (text) => text.split("\n").filter(Boolean) };
  if ([schema.type].flat().includes("string")) return { control, parse: (text) => text };
  return { control, hint: "JSON", parse: parseJSON };
}

/**
 * @param {string} name
 * @param {api.Schema} schema
 * @param {boolean} required
 */
function field(name, schema, required) {
  const { control, hint, parse } = editorFor(schema);
  control.required = required && schema.default === undefined;
  // Not `name`: a form's controls hide its own properties of the same name.
  control.dataset.input = name;
  return {
    name,
    node: h("label", { class: "field" },
      h("span", {}, name, h("small", {}, [control.required ? "required" : "optional", hint].filter(Boolean).join(", "))),
      control),
    read() {
      try {
        return control.value === "" ? undefined : parse(control.value);
      } catch (error) {
        control.focus();
        throw new Fault({ code: "invalid_input", message: `${name} must be JSON: ${/** @type {Error} */ (error).message}` });
      }
    },
  };
}

/**
 * What is left blank is left out, so that its default holds.
 * @param {api.Schema} [schema]
 * @returns {{nodes: HTMLElement[], read: () => unknown}}
 */
export function inputFields(schema = {}) {
  const fields = Object.entries(schema.properties ?? {}).map(([name, each]) => field(name, each, schema.required?.includes(name) ?? false));
  if (fields.length === 0 && schema.additionalProperties !== false) {
    const whole = field("input", { type: "object" }, false);
    return { nodes: [whole.node], read: whole.read };
  }
  return { nodes: fields.map(({ node }) => node), read: () => Object.fromEntries(fields.map(({ name, read }) => [name, read()])) };
}
