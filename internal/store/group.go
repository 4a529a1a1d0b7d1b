package store

import (
	"context"

	"errandry/internal/fault"
)

const groupLimit = 256

// inGroups hands whatever requests are waiting to serve, together, until the
// store closes. It never waits for more, so a lone one is as quick as it can be.
func inGroups[T any](db *DB, requests <-chan T, serve func([]T)) {
	for {
		var group []T
		select {
		case request := <-requests:
			group = append(group, request)
		case <-db.closing:
			return
		}
		for more := true; more && len(group) < groupLimit; {
			select {
			case request := <-requests:
				group = append(group, request)
			default:
				more = false
			}
		}
		serve(group)
	}
}

// exchange makes a request. Once that has been taken, it waits for the outcome
// whatever ctx does, so that a writer always knows what happened.
func exchange[T any](ctx context.Context, db *DB, requests chan<- T, request T, done <-chan error) error {
	select {
	case requests <- request:
		return <-done
	case <-db.closing:
		return fault.New(fault.Unavailable, "Errandry is stopping; try again")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
