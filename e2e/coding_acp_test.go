package e2e

import (
	"testing"
)

// codingParrot stands in for the agents that are too large to install for a
// test. It notes what it is sent, and answers in the shapes that they use.
const codingParrot = `#!/bin/sh
answer() { echo '{"jsonrpc":"2.0","id":'"$id,$1}"; }
update() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":'"$1}}}"; }
say() { update '"agent_message_chunk","messageId":"'$1'","content":{"type":"text","text":"'$2'"}'; }
while read -r line; do
	echo "$line" >>"$HOME/sent"
	id=${line#*'"id":'}; id=${id%%[,\}]*}
	case $line in
	*'"initialize"'*) answer '"result":{"protocolVersion":1}' ;;
	*'"session/new"'*) answer '"result":{"sessionId":"s"}' ;;
	*'"session/load"'*) answer '"result":{}' ;;
	*"wrong key"*) answer '"error":{"code":-32603,"message":"Internal error: invalid x-api-key"}' ;;
	*"no network"*) answer '"error":{"code":-32603,"message":"Internal error: API Error: Unable to connect to API (ConnectionRefused)"}' ;;
	*)
		update '"tool_call","toolCallId":"c","title":"Terminal"'
		update '"tool_call_update","toolCallId":"c","title":"make all"'
		say m1 first; say m2 sec; say m2 ond
		answer '"result":{"stopReason":"end_turn"}'
	esac
done
`

func TestCodingWhatClaudeAndOpenCodeDoDifferently(t *testing.T) {
	b := newCodingBed(t)
	b.Write("../parrot", codingParrot)
	b.executor(b.Home, "parrot", "acp", args{"command": []string{b.Path("../parrot")}})
	task := b.ended(b.decide(b.connect().start("speak", nil), "no sandbox", true), "completed")
	equal(t, b.Output(task, "log"), "Terminal\nmake all\nfirst\nsecond\n")
	equal(t, b.ended(b.decide(b.tell(task, "wrong key"), "no sandbox", true), "failed").Code(), "not_logged_in")
	equal(t, b.sh(`grep '"strictMcpConfig":true' ~/sent | grep -o 'session/[a-z]*'`), "session/new\nsession/load")
	equal(t, b.ended(b.decide(b.start("no network", nil), "no sandbox", true), "failed").Code(), "model_unreachable")
}
