package upstream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
)

// examineTimeout is shorter than startTimeout, since a person is waiting.
const examineTimeout = 20 * time.Second

// Examine connects to every server, and lists its tools.
func (a *Adapter) Examine(ctx context.Context, scope *adapters.Scope) []adapters.Finding {
	all := a.bind(scope)
	findings := make([]adapters.Finding, len(all))
	var examining sync.WaitGroup
	for i, b := range all {
		examining.Go(func() { findings[i] = b.examine(ctx, b.used(scope.Snapshot.Config)) })
	}
	examining.Wait()
	return findings
}

func (b bound) examine(ctx context.Context, used []string) adapters.Finding {
	finding := adapters.Finding{Kind: "upstream", Name: b.name}
	b.mu.Lock()
	b.retryAt = time.Time{} // whoever asks has probably just mended something
	b.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, examineTimeout, fault.New(fault.Timeout, "no answer within %s; run it by hand to see why", examineTimeout))
	defer cancel()
	c, err := b.acquire(ctx)
	if err == nil {
		err = b.refresh(c, examineTimeout)
		b.release(err)
	}
	if err != nil {
		finding.Detail, finding.Fix = fault.CauseAndFix(b.safe(err))
		return finding
	}
	tools, problems := b.offer(used)
	if len(problems) > 0 {
		finding.Detail, finding.Fix = problems[0].Name+": "+problems[0].Message, problems[0].Hint
		return finding
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	finding.OK, finding.Detail = true, fmt.Sprintf("protocol %s, %d tools, %d in use", c.version, len(b.tools), len(tools))
	if len(tools) == 0 {
		names := slices.Sorted(maps.Keys(b.tools))
		finding.Detail += "; `allow` can name: " + strings.Join(names[:min(len(names), 50)], ", ")
	}
	return finding
}
