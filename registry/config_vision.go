package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"errandry/internal/endpoint"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/suggest"
)

// VisionConfig holds the configuration under cameras, vision and notify.
type VisionConfig struct {
	Cameras map[string]Camera `yaml:"cameras"`
	Vision  VisionModel       `yaml:"vision"`
	Notify  Notify            `yaml:"notify"`
}

// Camera is a source of pictures that the user has named.
type Camera struct {
	// Source is an http(s) or rtsp(s) address, /dev/videoN, device:NAME, screen,
	// or the absolute path of a video.
	Source   string `yaml:"source"`
	Username string `yaml:"username,omitempty"`
	Password string `yaml:"password,omitempty"`
	Snapshot bool   `yaml:"snapshot,omitempty"` // the snapshot tool may look, without asking
	// Ignore lists areas whose changes never prompt a look, such as a clock:
	// left, top, right and bottom, in percent.
	Ignore [][]int `yaml:"ignore,omitempty"`
	// FrozenAfter is how long the very same bytes may repeat.
	FrozenAfter Duration `yaml:"frozen_after,omitempty"`
}

// VisionModel is the OpenAI-compatible endpoint that judges frames, and how
// much a monitor may ask of it. A zero limit stands for its default.
type VisionModel struct {
	BaseURL        string   `yaml:"base_url"`
	Model          string   `yaml:"model"`
	APIKey         string   `yaml:"api_key,omitempty"`
	Timeout        Duration `yaml:"timeout,omitempty"`
	CallsPerMinute int      `yaml:"calls_per_minute,omitempty"`
	CallsPerTask   int      `yaml:"calls_per_task,omitempty"`
	Recheck        Duration `yaml:"recheck,omitempty"`
	BlindAfter     Duration `yaml:"blind_after,omitempty"`
}

// Notify says how a person is told what no model may be awake to hear.
type Notify struct {
	Desktop *bool  `yaml:"desktop"` // nil is true
	Webhook string `yaml:"webhook"`
	Format  string `yaml:"format"` // ntfy or slack; by default, what the address suggests
	Token   string `yaml:"token"`
}

func isCameraName(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) && !strings.ContainsRune(" _.-", r)
	})
}

// Validate checks what can be checked before ${VAR} is expanded. Its errors
// repeat no address, since an address may hold a password.
func (c VisionConfig) Validate() error {
	for _, name := range c.CameraNames() {
		if !isCameraName(name) {
			return fault.New(fault.InvalidConfig, "cameras: a name must be up to 64 letters, digits, spaces, dots and dashes")
		}
		if err := c.Cameras[name].validate(); err != nil {
			return fault.New(fault.InvalidConfig, "cameras.%s: %w", name, err)
		}
	}
	model := c.Vision
	switch {
	case (model.BaseURL == "") != (model.Model == ""):
		return fault.New(fault.InvalidConfig, "vision needs both base_url and model")
	case !webAddress(model.BaseURL):
		return fault.New(fault.InvalidConfig, "vision.base_url must start with http:// or https://, such as http://127.0.0.1:11434/v1")
	case min(model.CallsPerMinute, model.CallsPerTask) < 0 || min(model.Timeout, model.Recheck, model.BlindAfter) < 0:
		return fault.New(fault.InvalidConfig, "the limits under vision cannot be negative")
	case !webAddress(c.Notify.Webhook):
		return fault.New(fault.InvalidConfig, "notify.webhook must start with http:// or https://")
	case !slices.Contains([]string{"", "ntfy", "slack"}, strings.ToLower(c.Notify.Format)):
		return fault.New(fault.InvalidConfig, "notify.format must be ntfy or slack, not %.32q", c.Notify.Format)
	}
	return nil
}

func (c Camera) validate() error {
	if strings.TrimSpace(c.Source) == "" {
		return errors.New("source is missing")
	}
	for _, area := range c.Ignore {
		if len(area) != 4 || slices.Min(area) < 0 || slices.Max(area) > 100 || area[0] >= area[2] || area[1] >= area[3] {
			return fmt.Errorf("ignore takes areas as [left, top, right, bottom] in percent, not %v", area)
		}
	}
	return nil
}

// webAddress accepts what is, or after expansion may be, an HTTP address or none.
func webAddress(text string) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	return text == "" || slices.ContainsFunc([]string{"${", "http://", "https://"}, func(start string) bool { return strings.HasPrefix(text, start) })
}

// checkEndpoint checks an expanded address, if there is one, and that its key is safe on the way.
func checkEndpoint(key, address, credential string) error {
	if _, err := endpoint.Parse(address, credential != ""); err != nil && address != "" {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// CameraNames lists the cameras in order.
func (c VisionConfig) CameraNames() []string { return slices.Sorted(maps.Keys(c.Cameras)) }

// PickCamera resolves a requested name among those on offer. No name means the only one.
func PickCamera(name string, offered []string) (string, error) {
	switch {
	case name == "" && len(offered) == 1:
		return offered[0], nil
	case name == "":
		return "", fault.New(fault.Ambiguous, "say which camera: %s", strings.Join(offered, ", "))
	case !slices.Contains(offered, name):
		// The name is not repeated: it may be an address with a password in it.
		return "", fault.New(fault.NotFound, "there is no camera of that name%s; use one that the user has set up: %s",
			suggest.Hint(name, offered), strings.Join(offered, ", "))
	}
	return name, nil
}

// Vars names the variables that the camera refers to.
func (c Camera) Vars() []string { return environ.Names(c.Source, c.Username, c.Password) }

// Resolve expands the camera's variables and fills in its defaults.
func (c Camera) Resolve(env environ.Env) (Camera, error) {
	c.FrozenAfter = cmp.Or(c.FrozenAfter, Duration(2*time.Minute))
	source, err := env.ExpandPath(c.Source)
	c.Source = strings.TrimSpace(source)
	return c, cmp.Or(err, expandEach(env, &c.Username, &c.Password))
}

// Shown is the camera's source without anything that could be a secret.
func (c Camera) Shown() string {
	if strings.ContainsAny(c.Source, "@?") || strings.Contains(c.Source, "://") {
		return HostOf(c.Source)
	}
	return c.Source
}

// Vars names the variables that the endpoint refers to.
func (m VisionModel) Vars() []string { return environ.Names(m.BaseURL, m.Model, m.APIKey) }

// Resolve expands the endpoint's variables and fills in its defaults.
func (m VisionModel) Resolve(env environ.Env) (VisionModel, error) {
	m.Timeout = cmp.Or(m.Timeout, Duration(time.Minute))
	m.CallsPerMinute = cmp.Or(m.CallsPerMinute, 40)
	m.CallsPerTask = cmp.Or(m.CallsPerTask, 3000)
	m.Recheck = cmp.Or(m.Recheck, Duration(2*time.Minute))
	m.BlindAfter = cmp.Or(m.BlindAfter, Duration(15*time.Second))
	err := expandEach(env, &m.BaseURL, &m.Model, &m.APIKey)
	m.BaseURL, m.APIKey = strings.TrimRight(strings.TrimSpace(m.BaseURL), "/"), strings.TrimSpace(m.APIKey)
	return m, cmp.Or(err, checkEndpoint("vision.base_url", m.BaseURL, m.APIKey))
}

// Vars names the variables that the webhook refers to.
func (n Notify) Vars() []string { return environ.Names(n.Webhook, n.Token) }

// Resolve expands the webhook's variables.
func (n Notify) Resolve(env environ.Env) (Notify, error) {
	err := expandEach(env, &n.Webhook, &n.Token)
	n.Webhook, n.Format = strings.TrimSpace(n.Webhook), strings.ToLower(n.Format)
	return n, cmp.Or(err, checkEndpoint("notify.webhook", n.Webhook, n.Token))
}

func expandEach(env environ.Env, texts ...*string) (err error) {
	for _, text := range texts {
		if *text, err = env.Expand(*text); err != nil {
			return err
		}
	}
	return nil
}

// HostOf is the part of an address that is safe to show: logins, tokens and
// topics hide in the rest.
func HostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || HasStrayAt(address) {
		return "an address"
	}
	return parsed.Scheme + "://" + parsed.Host
}

// HasStrayAt reports an @ beyond the host. A password that holds a /, ? or #
// leaves one there, and a piece of that password is then taken for the host.
func HasStrayAt(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	end := strings.IndexAny(rest, "/?#")
	return end >= 0 && strings.Contains(rest[end:], "@")
}
