package team

import (
	"context"
	"fmt"
	"io"

	"github.com/VictoriaMetrics/metrics"

	"errandry/internal/fault"
	"errandry/internal/service"
	"errandry/internal/tasks"
)

var durationBuckets = []float64{0.01, 0.1, 1, 10, 60, 300, 1800, 7200}

// meters are Prometheus metrics. Counters are of what this process did, so they
// add up over a team; errandry_tasks is the store's, and the same everywhere.
type meters struct {
	*metrics.Set
	service *service.Service
}

func newMeters(svc *service.Service) *meters {
	m := &meters{Set: metrics.NewSet(), service: svc}
	svc.Observe(func(task *tasks.Task, event tasks.Event) {
		m.GetOrCreateCounter(fmt.Sprintf(`errandry_events_total{kind=%q}`, event.Kind)).Inc()
		if event.Kind != tasks.EventEnded {
			return
		}
		m.GetOrCreateCounter(fmt.Sprintf(`errandry_tasks_ended_total{controller=%q,state=%q}`, task.Controller, task.State)).Inc()
		if !task.Started.IsZero() {
			name := fmt.Sprintf(`errandry_task_duration_seconds{controller=%q}`, task.Controller)
			m.GetOrCreatePrometheusHistogramExt(name, durationBuckets).Update(task.Ended.Sub(task.Started).Seconds())
		}
	})
	return m
}

func (m *meters) request(refusal error) {
	outcome := fault.Code("served")
	if refusal != nil {
		outcome = fault.From(refusal).Code
	}
	m.GetOrCreateCounter(fmt.Sprintf(`errandry_http_requests_total{outcome=%q}`, outcome)).Inc()
}

func (m *meters) write(ctx context.Context, w io.Writer) {
	if counts, err := m.service.Store.CountLive(ctx); err == nil {
		for _, state := range []tasks.State{tasks.AwaitingApproval, tasks.Queued, tasks.Running} {
			metrics.WriteGaugeUint64(w, fmt.Sprintf(`errandry_tasks{state=%q}`, state), counts[state])
		}
	}
	m.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
}
