// Package capture gets frames from the cameras that the user has configured.
// Everyone who looks through one camera shares one stream, which reconnects
// when it is lost and closes with its last lease.
package capture

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/registry"
)

// ErrEnded says that a video file has been played to its end.
var ErrEnded = errors.New("the video has ended")

var errLogin = fault.New(fault.InvalidConfig, "the camera refused the login; check its username and password")

// sink is where a reader puts what it reads.
type sink interface {
	// due says how long it is until a frame is wanted; until then, skip them.
	due() time.Duration
	put(picture []byte)
}

// Source is a camera that is ready to be opened.
type Source struct {
	// Secrets are what must never be shown of it.
	Secrets []string

	camera registry.Camera
	// key is the same for sources that can share a stream.
	key string
	// read connects once, and returns when the connection is lost.
	read func(ctx context.Context, out sink) error
	// sensor is false where the very same picture may rightly repeat for ever.
	sensor bool
}

var secretParameter = regexp.MustCompile(`(?i)pass|pw|token|key|auth|secret|sig`)

// NewSource works out how to read a camera. It opens nothing.
func NewSource(camera registry.Camera, env environ.Env) (*Source, error) {
	camera, err := camera.Resolve(env)
	if err != nil {
		return nil, err
	}
	s := &Source{camera: camera, sensor: true}
	s.key = fmt.Sprintf("%q %q %q %v %v", camera.Source, camera.Username, camera.Password, camera.Ignore, camera.FrozenAfter)
	name, isDevice := strings.CutPrefix(camera.Source, "device:")
	switch {
	case strings.Contains(camera.Source, "://"):
		err = s.overNetwork(env)
	case strings.EqualFold(camera.Source, "screen"):
		s.read, s.sensor, s.key = screen(env), false, s.key+env["DISPLAY"]
	case isDevice:
		s.read = device(env, name)
	case strings.HasPrefix(camera.Source, "/dev/"):
		s.read = device(env, camera.Source)
	case filepath.IsAbs(camera.Source):
		s.read, s.sensor = playFile(env, camera.Source), false
	default:
		err = errUnknownSource
	}
	return s, err
}

var errUnknownSource = fault.New(fault.InvalidConfig,
	"a camera's source must be an http://, https://, rtsp:// or rtsps:// address, /dev/videoN, device:NAME, screen, or the absolute path of a video")

func (s *Source) overNetwork(env environ.Env) error {
	address, err := url.Parse(s.camera.Source)
	if err != nil || address.Host == "" || registry.HasStrayAt(s.camera.Source) {
		return fault.New(fault.InvalidConfig, "the camera's address is not valid; if its password has special characters, give username and password on their own, and write any @ after the host as %%40")
	}
	if s.camera.Username != "" || s.camera.Password != "" {
		user := s.camera.Username
		if user == "" {
			user = address.User.Username()
		}
		address.User = url.UserPassword(user, s.camera.Password)
	}
	s.Secrets = secretsOf(address)
	switch address.Scheme {
	case "http", "https":
		s.read = newWebCamera(address).read
	case "rtsp", "rtsps":
		s.read = rtsp(env, address).read
	default:
		return errUnknownSource
	}
	return nil
}

func secretsOf(address *url.URL) (secrets []string) {
	if address.User != nil || address.RawQuery != "" || len(address.Path) > 1 {
		secrets = append(secrets, address.String())
	}
	if password, ok := address.User.Password(); ok {
		_, escaped, _ := strings.Cut(address.User.String(), ":")
		secrets = append(secrets, password, escaped)
	}
	for name, values := range address.Query() {
		if secretParameter.MatchString(name) {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}

// Hopeless reports whether trying again cannot help until a person acts.
func Hopeless(err error) bool {
	return fault.Is(err, fault.InvalidConfig) || fault.Is(err, fault.NotInstalled)
}

// Device is a camera that is attached to this machine.
type Device struct {
	Source string `json:"source"` // as config.yaml spells it
	Name   string `json:"name"`
}
