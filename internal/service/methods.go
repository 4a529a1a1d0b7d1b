package service

import "errandry/internal/api"

// methods is the API. Parts that only wiring knows add to it with Handle.
var methods = []Handler{
	Serve(api.Dispatch, (*Session).dispatch),
	Serve(api.Cancel, (*Session).cancel),
	Serve(api.Method[api.StatusArgs, any](api.Status), (*Session).status),
	Serve(api.Output, (*Session).output),
	Serve(api.Read, (*Session).read),

	Serve(api.Confirm, (*Session).confirm),
	Serve(api.OpenForm, (*Session).openForm),
	Serve(api.AnswerForm, (*Session).answerForm),
	Serve(api.Decided, (*Session).decided),
	Serve(api.Decide, (*Session).decide),
	Serve(api.Questions, (*Session).questions),

	Serve(api.Tools, (*Session).tools),
	Serve(api.CallTool, (*Session).callTool),

	Serve(api.History, (*Session).history),
	Serve(api.Inspect, (*Session).inspect),
	Serve(api.Changes, (*Session).changes),
	Serve(api.Audit, (*Session).audit),
	Serve(api.Info, (*Session).info),

	Serve(api.Catalog, (*Session).catalog),
	Serve(api.Inventory, (*Session).inventory),
	Serve(api.Register, (*Session).registerBlock),
	Serve(api.Unregister, (*Session).unregisterBlock),
	Serve(api.ReviewTrust, (*Session).reviewTrust),
	Serve(api.Trust, (*Session).trust),
	Serve(api.Distrust, (*Session).distrust),

	Serve(api.SearchMarket, (*Session).searchMarket),
	Serve(api.InstallItem, (*Session).installItem),
	Serve(api.UpdateItems, (*Session).updateItems),
	Serve(api.UninstallItem, (*Session).uninstallItem),

	Serve(api.Examine, (*Session).examine),
	Serve(api.HeldTools, (*Session).heldTools),
	Serve(api.AcceptTool, (*Session).acceptTool),

	Serve(api.Tokens, (*Session).listTokens),
	Serve(api.CreateToken, (*Session).createToken),
	Serve(api.ClientToken, (*Session).clientToken),
	Serve(api.RevokeToken, (*Session).revokeToken),

	Serve(api.Workspaces, (*Session).listWorkspaces),
	Serve(api.AddWorkspace, (*Session).addWorkspace),
	Serve(api.RemoveWorkspace, (*Session).removeWorkspace),
}
