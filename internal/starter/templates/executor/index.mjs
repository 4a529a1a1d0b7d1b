/**
 * Runs one capability of a type that executor.yaml supports.
 * @param {Record<string, unknown>} params the capability's inputs
 * @param {{capability: {name: string, type: string, path: string, manifest: object}}} context
 */
export async function execute(params, { capability }) {
  console.log(`Running the capability in ${capability.path}`);
  return { ran: capability.name, params };
}
