package registry

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"errandry/internal/suggest"
)

// UnmarshalYAML reads a duration above zero.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	text, unit := strings.ToLower(strings.Join(strings.Fields(node.Value), "")), time.Second
	parsed, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days, 24*time.Hour
	}
	if count, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && count > 0 && count*float64(unit) < math.MaxInt64 {
		parsed, err = time.Duration(count*float64(unit)), nil
	}
	if err != nil || parsed <= 0 {
		return problemAt(node, "%.40q is not a length of time", node.Value).hint("write it as 90s, 10m, 2h or 30d, or as a number of seconds above zero")
	}
	*d = Duration(parsed)
	return nil
}

// ParseConfig reads a config.yaml that may mention these controllers.
func ParseConfig(text []byte, controllers []ControllerSpec) (*Config, error) {
	config := Defaults()
	if err := Decode(text, config); err != nil {
		return nil, err
	}
	var names []string
	for _, controller := range controllers {
		names = append(names, controller.Name)
	}
	if config.Direct == nil { // the key is there, with nothing under it
		config.Direct = Defaults().Direct
	}
	for consumer, tools := range maps.Clone(config.Direct) { // what the user wrote replaces the default
		if own, _ := oneOf(string(consumer), string(Client), string(Coding)); own != string(consumer) {
			delete(config.Direct, consumer)
			config.Direct[Consumer(own)] = tools
		}
	}
	errs := []error{
		respell("controllers", config.Controllers, names),
		respell("concurrency", config.Concurrency, names),
		respell("direct", config.Direct, []string{string(Client), string(Coding)}),
		config.Approvals.check(), config.checkLimits(), config.checkSecrets(),
	}
	for _, part := range []any{&config.VisionConfig, &config.SearchConfig, &config.MarketplaceConfig} {
		if part, ok := part.(interface{ Validate() error }); ok {
			errs = append(errs, part.Validate())
		}
	}
	return config, cmp.Or(errs...)
}

// respell rewrites the keys of a section to the known names that they spell.
func respell[K ~string, V any](section string, values map[K]V, known []string) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name, ok := oneOf(string(key), known...)
		if !ok {
			return fmt.Errorf("%s cannot name %.64q%s; use %s", section, key, suggest.Hint(name, known), strings.Join(known, ", "))
		}
		value := values[key]
		delete(values, key)
		values[K(name)] = value
	}
	return nil
}

func (a *Approvals) check() (err error) {
	if a.By, err = (&located{text: a.By}).choose("approvals.by", ByForm, ByLocal, ByClient); err != nil {
		return err
	}
	for client, by := range a.Clients {
		if a.Clients[client], err = (&located{text: by}).choose("approvals.clients."+client, ByForm, ByLocal, ByClient); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) checkLimits() error {
	limits := map[string]int{"tool_budget": c.ToolBudget, "retention.tasks": c.Retention.Tasks, "retention.megabytes": c.Retention.Megabytes}
	for controller, slots := range c.Concurrency {
		limits["concurrency."+controller] = slots
	}
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		if limits[key] < 1 {
			return fmt.Errorf("%s must be at least 1", key)
		}
	}
	return nil
}

func (c *Config) checkSecrets() error {
	for _, name := range slices.Sorted(maps.Keys(c.Secrets)) {
		if secret := c.Secrets[name]; (len(secret.Command) == 0) == (secret.File == "") {
			return fmt.Errorf("secrets.%s needs either command or file", name)
		}
	}
	return nil
}

// withoutConfig stands in for a config.yaml that has never been valid. The
// defaults would not do: they could allow or delete what the user meant not to.
func withoutConfig() *Config {
	config := Defaults()
	config.Approvals.By, config.Direct = ByLocal, nil
	config.Retention = Retention{Age: Duration(50 * 365 * 24 * time.Hour), Tasks: math.MaxInt32, Megabytes: math.MaxInt32}
	return config
}
