/**
 * What it returns is the result, and what it prints is the log.
 * @param {{name: string}} params the inputs that the manifest declares
 * @param {{projectPath: string, executionId: string}} context
 */
export async function execute(params, context) {
  console.log(`Running in ${context.projectPath}`);
  return { greeting: `Hello, ${params.name}!` };
}
