package registry

import "time"

// Config is the user's config.yaml, with defaults filled in. Strings keep their
// ${VAR} references: each client's environment expands them at the point of use.
type Config struct {
	Controllers map[string]bool       `yaml:"controllers"` // false removes one
	Concurrency map[string]int        `yaml:"concurrency"` // running tasks, by controller
	Approvals   Approvals             `yaml:"approvals"`
	Retention   Retention             `yaml:"retention"`
	Direct      map[Consumer][]string `yaml:"direct"`
	ToolBudget  int                   `yaml:"tool_budget"`
	Secrets     map[string]Secret     `yaml:"secrets"`

	VisionConfig      `yaml:",inline"`
	SearchConfig      `yaml:",inline"`
	MarketplaceConfig `yaml:",inline"`
}

// Who may approve.
const (
	ByForm   = "form"   // a person: in the client's form, the terminal or the page
	ByLocal  = "local"  // a person: in the terminal or the page
	ByClient = "client" // the confirm call itself
)

// Approvals says who decides, and for how long they can.
type Approvals struct {
	By      string            `yaml:"by"`
	Clients map[string]string `yaml:"clients"` // By, for a client of that name
	Expires Duration          `yaml:"expires"`
}

// Retention bounds the ended tasks that are kept, with their events and output.
type Retention struct {
	Age       Duration `yaml:"age"`
	Tasks     int      `yaml:"tasks"`
	Megabytes int      `yaml:"megabytes"`
}

// Secret says where a value is read from, each time that a block needs it.
type Secret struct {
	Command []string `yaml:"command"`
	File    string   `yaml:"file"`
}

// Duration is written as 90s, 10m or 30d, or as a number of seconds.
type Duration time.Duration

// Defaults returns the configuration of a user who has written none.
func Defaults() *Config {
	return &Config{
		Approvals:  Approvals{By: ByForm, Expires: Duration(10 * time.Minute)},
		Retention:  Retention{Age: Duration(90 * 24 * time.Hour), Tasks: 250_000, Megabytes: 4096},
		Direct:     map[Consumer][]string{Client: {"search", "snapshot"}},
		ToolBudget: 24,
	}
}
