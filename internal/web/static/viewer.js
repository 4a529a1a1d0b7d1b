// Who is looking, and at which workspace.

const WORKSPACE = "errandry.workspace";

export const viewer = {
  person: "",
  version: "",
  workspace: "",
  /** @type {api.Right[]} */
  rights: [],
  /** @type {string[]} */
  workspaces: [],

  /**
   * @param {api.Report} report
   * @param {api.Workspace[]} workspaces
   */
  become(report, workspaces) {
    Object.assign(this, { person: report.person, rights: report.rights, version: report.daemon.version });
    this.workspace = sessionStorage.getItem(WORKSPACE) ?? report.workspace;
    this.learn(workspaces);
  },

  /** @param {api.Workspace[]} workspaces */
  learn(workspaces) {
    this.workspaces = workspaces.map(({ name }) => name);
    if (!this.workspaces.includes(this.workspace)) this.workspace = this.workspaces[0] ?? "";
  },

  /** @param {string} workspace */
  moveTo(workspace) {
    sessionStorage.setItem(WORKSPACE, (this.workspace = workspace));
  },

  /**
   * The service enforces rights. The page only leaves out what would be refused.
   * @param {api.Right} right
   */
  may(right) {
    return this.rights.includes(right);
  },
};
