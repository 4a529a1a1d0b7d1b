package studio

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/icholy/digest"
)

// Feed returns a camera's nth picture.
type Feed func(n int) []byte

// Showing is the feed of a default Scene with these props.
func Showing(props ...Prop) Feed {
	return func(n int) []byte { return Scene{}.Shoot(n, props...) }
}

// Login is what a camera demands.
type Login struct {
	Username, Password string
	Digest             bool // else basic
}

// Camera is a network camera on loopback.
type Camera struct {
	// Snapshot serves one picture, and Stream serves Motion JPEG at ten frames a second.
	Snapshot, Stream string
	// Viewers counts the streams that are open, and Served the pictures sent.
	Viewers, Served atomic.Int64

	server *httptest.Server
	login  Login
	feed   atomic.Pointer[Feed]
}

// NewCamera starts a camera. With a zero login, it is open to all.
func NewCamera(feed Feed, login Login) *Camera {
	c := &Camera{login: login}
	c.Show(feed)
	c.server = httptest.NewServer(http.HandlerFunc(c.serve))
	c.Snapshot, c.Stream = c.server.URL+"/snapshot.jpg", c.server.URL+"/stream.mjpg"
	return c
}

// Show changes what the camera sees. Nil unplugs it: connections are dropped.
func (c *Camera) Show(feed Feed) { c.feed.Store(&feed) }

// Close stops the camera.
func (c *Camera) Close() {
	c.Show(nil)
	c.server.Close()
}

func (c *Camera) picture() []byte {
	feed := *c.feed.Load()
	if feed == nil {
		panic(http.ErrAbortHandler)
	}
	return feed(int(c.Served.Add(1)))
}

func (c *Camera) serve(w http.ResponseWriter, r *http.Request) {
	if !c.admits(w, r) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if r.URL.Path == "/snapshot.jpg" {
		_, _ = w.Write(c.picture())
		return
	}
	c.Viewers.Add(1)
	defer c.Viewers.Add(-1)
	// As on many real cameras, the header has the dashes that belong in the body only.
	w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=--frame")
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		picture := c.picture()
		_, _ = fmt.Fprintf(w, "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n", len(picture), picture)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-tick.C:
		case <-r.Context().Done():
			return
		}
	}
}

func (c *Camera) admits(w http.ResponseWriter, r *http.Request) bool {
	if c.login == (Login{}) {
		return true
	}
	if !c.login.Digest {
		w.Header().Set("WWW-Authenticate", `Basic realm="camera"`)
		username, password, _ := r.BasicAuth()
		return username == c.login.Username && password == c.login.Password
	}
	challenge := &digest.Challenge{Realm: "camera", Nonce: "studio", QOP: []string{"auth"}}
	w.Header().Set("WWW-Authenticate", challenge.String())
	given, err := digest.ParseCredentials(r.Header.Get("Authorization"))
	if err != nil {
		return false
	}
	right, err := digest.Digest(challenge, digest.Options{
		Method: r.Method, URI: r.URL.RequestURI(), Username: c.login.Username, Password: c.login.Password, Cnonce: given.Cnonce, Count: given.Nc,
	})
	return err == nil && right.Response == given.Response
}
