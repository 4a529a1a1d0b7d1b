package registry

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func projected(t *testing.T, s *Snapshot, consumer Consumer, offered []Tool, want ...string) (problems string) {
	t.Helper()
	tools, wrong := s.Project(consumer, offered)
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	if diff := cmp.Diff(want, names); diff != "" {
		t.Errorf("%s (-want +got):\n%s", consumer, diff)
	}
	for _, problem := range wrong {
		problems += problem.Name + ": " + problem.Message + "\n"
	}
	return problems
}

func TestEachConsumerGetsOnlyItsOwnTools(t *testing.T) {
	s := &Snapshot{Config: Defaults()}
	s.Config.MCPServers = map[string]MCPServer{"s": {Allow: map[Consumer][]string{Client: {"read", "write"}, Coding: {"write"}}}}
	offered := []Tool{
		{Name: "search", ReadOnly: true},
		{Name: "s__read", Server: "s", Remote: "read", ReadOnly: true},
		{Name: "s__write", Server: "s", Remote: "write"},
		{Name: "s__other", Server: "s", Remote: "other", ReadOnly: true},
	}
	if problems := projected(t, s, Client, offered, "search", "s__read"); !strings.Contains(problems, "s__write: it is not listed") {
		t.Errorf("the problems are: %s", problems)
	}
	projected(t, s, Coding, offered, "s__write")
}

func TestTheBudgetCountsTheHostsToolsAndSparesCoding(t *testing.T) {
	names := []string{"a", "b", "c"}
	s := &Snapshot{Config: &Config{ToolBudget: 7, Direct: map[Consumer][]string{Client: names, Coding: names}}}
	offered := []Tool{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	projected(t, s, Client, offered, "a", "b", "c")

	s.Controllers = []ControllerSpec{{Name: "actions"}}
	if problems := projected(t, s, Client, offered, "a"); !strings.Contains(problems, "9 tools, which is over the tool budget of 7; drop b, c") {
		t.Errorf("the problems are: %s", problems)
	}
	projected(t, s, Coding, offered, "a", "b", "c")
}
