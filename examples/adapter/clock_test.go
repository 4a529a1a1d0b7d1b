package clock_test

import (
	"path/filepath"
	"testing"

	"errandry/adapters"
	"errandry/controllers"
	"errandry/controllers/actions"
	clock "errandry/examples/adapter"
	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/service"
	"errandry/internal/store/sqlite"
	"errandry/internal/tasks"
	"errandry/internal/testbed"
)

func TestTheExampleAdapterRunsThroughTheLifecycle(t *testing.T) {
	ctx, home := t.Context(), t.TempDir()
	db, err := sqlite.Open(ctx, filepath.Join(t.TempDir(), "state.db"))
	testbed.Must(t, err)
	defer db.Close()
	svc := service.New(service.Options{
		Home: home, UserHome: home, Store: db.DB, Queue: db,
		Adapters: []adapters.Adapter{clock.Adapter{}}, Controllers: controllers.Registry{actions.New(nil)},
	})
	defer svc.Close(ctx)
	testbed.Must(t, svc.Start())
	place, err := svc.Register(ctx, adapters.Workspace{})
	testbed.Must(t, err)
	session, err := svc.Open(ctx, service.Local(service.ClientChannel, place.Name))
	testbed.Must(t, err)
	wait := func(input string, seconds float64) (api.Task, error) {
		return api.Dispatch.Call(ctx, session, api.DispatchArgs{Controller: "actions", Action: "wait", Input: []byte(input), WaitSeconds: &seconds})
	}

	if task, err := wait(`{"seconds": 0.01}`, 45); err != nil || len(task.Events) != 1 || task.Events[0].Kind != "alert" {
		t.Errorf("want an alert, got %+v, %v", task, err)
	}
	if _, err := wait(`{"seconds": "soon"}`, 0); !fault.Is(err, fault.InvalidInput) {
		t.Errorf("want invalid_input, got %v", err)
	}
	task, err := wait(`{"seconds": 600}`, 0)
	testbed.Must(t, err)
	if task, err = api.Cancel.Call(ctx, session, api.CancelArgs{TaskID: task.TaskID}); err != nil || task.State != tasks.Cancelled {
		t.Errorf("want it cancelled, got %+v, %v", task, err)
	}
}
