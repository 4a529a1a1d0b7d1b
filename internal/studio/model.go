package studio

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
)

// Model is an OpenAI-compatible endpoint that judges a picture with a Go
// function. It shows how a monitor behaves, and nothing of any model's accuracy.
type Model struct {
	URL   string // for vision.base_url
	Calls atomic.Int64

	server *httptest.Server
	sees   func(image.Image) bool

	mu    sync.Mutex
	quirk Quirk
}

// Quirk may delay a call, or answer it instead of the model, and reports whether it has.
type Quirk func(w http.ResponseWriter, r *http.Request, body []byte) (answered bool)

// NewModel starts a model that calls a hit whatever sees is true of.
func NewModel(sees func(image.Image) bool) *Model {
	m := &Model{sees: sees}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", m.complete)
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"data":[{"id":"scripted-vision"}]}`)
	})
	m.server = httptest.NewServer(routes)
	m.URL = m.server.URL + "/v1"
	return m
}

// Close stops the model.
func (m *Model) Close() {
	m.server.CloseClientConnections()
	m.server.Close()
}

// Misbehave gives the model a quirk, or with nil takes it away.
func (m *Model) Misbehave(quirk Quirk) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.quirk = quirk
}

// Says is the quirk of answering with this text.
func Says(content string) Quirk {
	return func(w http.ResponseWriter, _ *http.Request, _ []byte) bool {
		quoted, _ := json.Marshal(content)
		_, _ = fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%s},"finish_reason":"stop"}]}`, quoted)
		return true
	}
}

// Refuses is the quirk of failing with a status, a body and perhaps a Retry-After.
func Refuses(status int, body, retryAfter string) Quirk {
	return func(w http.ResponseWriter, _ *http.Request, _ []byte) bool {
		w.Header().Set("Retry-After", retryAfter)
		http.Error(w, body, status)
		return true
	}
}

var embeddedPicture = regexp.MustCompile(`"data:image/jpeg;base64,([^"]*)"`)

func (m *Model) complete(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	quirk := m.quirk
	m.mu.Unlock()
	m.Calls.Add(1)
	if quirk != nil && quirk(w, r, body) {
		return
	}
	encoded := embeddedPicture.ReplaceAllString(string(embeddedPicture.Find(body)), "$1")
	picture, err := jpeg.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	switch {
	case err != nil:
		http.Error(w, `{"error":{"message":"there is no JPEG in the request"}}`, http.StatusBadRequest)
	case m.sees(picture):
		Says(`{"hit":true,"observation":"It is there."}`)(w, r, body)
	default:
		Says(`{"hit":false,"observation":"It is not there."}`)(w, r, body)
	}
}
