package scripted

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// codexConfig turns off everything that would reach beyond the model. It ends
// inside the provider's table.
const codexConfig = `model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
chatgpt_base_url = "%[1]s/backend-api/"
[analytics]
enabled = false
[feedback]
enabled = false
[otel]
exporter = "none"
trace_exporter = "none"
metrics_exporter = "none"
[features]
plugins = false
remote_plugin = false
apps = false
[model_providers.mock]
name = "mock"
base_url = "%[1]s/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`

const geminiSettings = `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "tools": {"useRipgrep": false},
  "model": {"name": "gemini-2.5-flash", "skipNextSpeakerCheck": true}
}`

// ConfigureCodex points the Codex of a scratch $HOME at the model. The extra
// TOML is appended.
func (m *Model) ConfigureCodex(home, extra string) error {
	return write(filepath.Join(home, ".codex", "config.toml"), fmt.Sprintf(codexConfig, m.URL)+extra)
}

// ConfigureGemini points the Gemini CLI of a scratch $HOME at the model, and
// returns the variables that it also needs.
func (m *Model) ConfigureGemini(home string) (map[string]string, error) {
	env := map[string]string{"GOOGLE_GEMINI_BASE_URL": m.URL, "GEMINI_API_KEY": "not-a-real-key"}
	return env, write(filepath.Join(home, ".gemini", "settings.json"), geminiSettings)
}

func write(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}
