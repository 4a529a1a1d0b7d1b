package registry

import "errandry/internal/environ"

// AdapterSpec describes an adapter to assembly.
type AdapterSpec struct {
	Name       string
	Operations []Operation // the defaults of every executor on this adapter
	Executors  []Executor  // its built-in executors, most preferred first
	// Actions are its built-in blocks. Each pins one of Executors, and runs as
	// that executor's operation of the same name.
	Actions []Action
	// Reserved names those of Actions that no manifest may shadow.
	Reserved []string
	// Check says why an executor cannot be used in an environment: bad settings
	// (fault.InvalidConfig) or a missing program (fault.NotInstalled). It must
	// be quick and start nothing. Nil accepts all.
	Check func(*Executor, environ.Env) error
}

// ControllerSpec describes a controller to assembly.
type ControllerSpec struct {
	Name     string
	Summary  string   // what dispatch takes for it; a model reads this on every turn
	Channels []string // the hidden executors that it owns
	Slots    int      // how many of its tasks run at once, unless configured
	// Missing returns what the user must set up before the controller can
	// register, or "" if nothing. It sees the snapshot without its controllers.
	Missing func(*Snapshot) string
}
