package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/proc"
	"errandry/internal/service"
)

// idleLife is how long a daemon that was started on demand outlives its use.
const idleLife = 10 * time.Minute

// Server is the daemon's end of the socket.
type Server struct {
	home     string
	build    Build
	lock     *flock.Flock
	listener *net.UnixListener
	service  *service.Service
	onDemand bool
	stop     context.CancelFunc

	mu        sync.Mutex
	wires     map[*wire]bool
	lastUsed  time.Time
	successor *Build
	replaced  bool
}

// Claim makes this process the daemon of a home, or fails if another is. Clients
// can connect from then on, and are answered once Serve runs.
//
// A daemon that a client started on demand stops when it is idle or outdated,
// and gives way to one that a person starts.
func Claim(ctx context.Context, home string, build Build, onDemand bool) (*Server, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	s := &Server{
		home: home, build: build, onDemand: onDemand, lastUsed: time.Now(),
		lock: flock.New(filepath.Join(home, "daemon.lock")), wires: map[*wire]bool{},
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for {
		if locked, err := s.lock.TryLock(); err != nil {
			return nil, err
		} else if locked {
			break
		}
		// One that is stopping holds the lock, but no longer answers.
		other := &Client{Home: home, Passive: true, Hello: Hello{Takeover: !onDemand}}
		_, err := api.Info.Call(ctx, other, api.None{})
		other.Close()
		if !fault.Is(err, NotRunning) || ctx.Err() != nil {
			return nil, fault.New(fault.Conflict, "a daemon is already running for %s; stop it first with `errandry stop`", home)
		}
		time.Sleep(5 * time.Millisecond)
	}
	_ = os.Remove(filepath.Join(home, socketName)) // left by a crash
	var err error
	s.listener, err = atSocket(home, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	})
	if err == nil {
		s.listener.SetUnlinkOnClose(false)
		err = os.Chmod(filepath.Join(home, socketName), 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, s.lock.Unlock())
	}
	return s, nil
}

// Serve answers clients until ctx ends or one of them says stop.
func (s *Server) Serve(ctx context.Context, svc *service.Service) {
	ctx, s.stop = context.WithCancel(ctx)
	s.service = svc
	context.AfterFunc(ctx, func() { _ = s.listener.Close() })
	if s.onDemand {
		go s.stopWhenIdle(ctx)
	}
	for ctx.Err() == nil {
		if conn, err := s.listener.AcceptUnix(); err == nil {
			go s.converse(ctx, conn)
		} else if ctx.Err() == nil {
			slog.Warn("cannot accept a client", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// Release gives up the home, once the service and its store are closed. Clients
// are let go last, so that an old binary cannot beat a successor to the lock.
func (s *Server) Release() error {
	_ = s.listener.Close()
	err := errors.Join(os.Remove(filepath.Join(s.home, socketName)), s.lock.Unlock())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replaced {
		conn, startErr := start(context.Background(), s.home, s.successor.Path, s.service.OwnEnv)
		if err = errors.Join(err, startErr); conn != nil {
			_ = conn.Close()
		}
	}
	for w := range s.wires {
		if !s.replaced {
			_ = w.SetWriteDeadline(time.Now().Add(time.Second))
			_ = w.send(frame{Goodbye: true, ID: w.taken.Load()})
		}
		_ = w.Close()
	}
	return err
}

func (s *Server) stopWhenIdle(ctx context.Context) {
	for pause := idleLife; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		idle := s.service.Idle(ctx)
		s.mu.Lock()
		if !idle || len(s.wires) > 0 {
			s.lastUsed = time.Now()
		}
		pause = idleLife - time.Since(s.lastUsed)
		s.mu.Unlock()
		if pause <= 0 {
			slog.Info("stopping, since nothing has needed the daemon for a while")
			s.stop()
		}
	}
}

// yieldTo arranges for a newer binary to take over when no task is running.
func (s *Server) yieldTo(ctx context.Context, build Build) {
	s.mu.Lock()
	newer := s.onDemand && build.newerThan(s.build)
	first := newer && s.successor == nil
	if first || newer && build.newerThan(*s.successor) {
		s.successor = &build
	}
	s.mu.Unlock()
	if first && !s.handOver() {
		go func() {
			for ctx.Err() == nil && !s.handOver() {
				time.Sleep(200 * time.Millisecond)
			}
		}()
	}
}

func (s *Server) handOver() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replaced = s.service.Retire(); s.replaced {
		s.stop()
	}
	return s.replaced
}

func (s *Server) track(w *wire, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastUsed = time.Now(); open {
		s.wires[w] = true
	} else {
		delete(s.wires, w)
	}
}

// converse serves one client. Its calls end with it; its tasks do not.
func (s *Server) converse(serving context.Context, conn *net.UnixConn) {
	w := newWire(conn)
	s.track(w, true)
	defer s.track(w, false)
	defer w.Close()
	ctx, hangUp := context.WithCancelCause(context.WithoutCancel(serving))
	defer hangUp(nil)
	// A dispatch that is waiting then answers with its task, before the goodbye.
	defer context.AfterFunc(serving, func() { hangUp(fault.New(fault.Unavailable, "the daemon is stopping")) })()

	session := s.greet(serving, w, conn)
	if session == nil {
		return
	}
	defer session.Close()
	var calls sync.Map // of context.CancelFunc, by id
	for {
		call, err := w.receive()
		if err != nil {
			return
		}
		if call.Abandon {
			if abandon, ok := calls.Load(call.ID); ok {
				abandon.(context.CancelFunc)()
			}
			continue
		}
		if serving.Err() != nil && call.Method != api.Stop.Name {
			continue // the goodbye says that it was not taken
		}
		w.taken.Store(max(w.taken.Load(), call.ID))
		if call.Method == api.Stop.Name {
			s.stop() // the answer is the goodbye
			continue
		}
		ctx, abandon := context.WithCancel(ctx)
		calls.Store(call.ID, abandon)
		go func() {
			defer calls.Delete(call.ID)
			defer abandon()
			if call.WantProgress {
				call.Progress = func(line string) { _ = w.send(frame{ID: call.ID, Line: line}) }
			}
			body, err := session.Call(api.WithMeta(ctx, call.Meta), api.Spec{Name: call.Method}, call.body)
			// What fails because the daemon is going away is sent again to the next.
			if serving.Err() == nil || !fault.Is(err, fault.Unavailable) {
				reply(w, call.ID, body, err)
			}
		}()
	}
}

func (s *Server) greet(ctx context.Context, w *wire, conn *net.UnixConn) *service.Session {
	// The peer is traced first, while it is sure to be the one that connected.
	pid, err := peerOf(conn)
	inside := err != nil || proc.Supervised(pid)
	call, err := w.receive()
	var hello Hello
	if err != nil || call.Method != helloMethod || json.Unmarshal(call.body, &hello) != nil {
		return nil
	}
	if inside {
		reply(w, call.ID, nil, fault.New(fault.Forbidden, "a task's own processes cannot use Errandry; only a person or their client can dispatch and decide"))
		return nil
	}
	if hello.Takeover && s.onDemand && s.service.Retire() {
		s.stop()
	}
	if s.yieldTo(ctx, hello.Build); ctx.Err() != nil {
		_, _ = w.receive() // until Release hangs up, and the client finds the successor
		return nil
	}
	caller := service.Local(hello.Channel, "")
	caller.Connection, caller.Env = hello.Connection, hello.Env
	var place adapters.Workspace
	if hello.Env != nil { // without one it has only come to say stop
		place, err = s.service.Register(ctx, adapters.Workspace{Dir: hello.Dir})
	}
	var session *service.Session
	if caller.Workspace = place.Name; err == nil {
		session, err = s.service.Open(ctx, caller)
	}
	reply(w, call.ID, nil, err)
	return session
}

func reply(w *wire, id uint64, body []byte, err error) {
	if len(body) > bodyLimit {
		err = fault.New(fault.TooLarge, "the reply is over %d MiB; ask for less", bodyLimit>>20)
	}
	if err != nil {
		body, _ = json.Marshal(fault.From(err))
	}
	_ = w.send(frame{ID: id, Failed: err != nil, body: body}) // a client that has left is noticed by the reader
}
