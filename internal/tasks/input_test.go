package tasks

import (
	"strings"
	"testing"

	"errandry/adapters"
	"errandry/internal/scrub"
)

func TestTheCutOfASummaryShowsNoPieceOfASecret(t *testing.T) {
	var secrets scrub.Secrets
	secrets.Add("hunter2-and-then-some")
	for padding := range 220 {
		input := `{"text":"` + strings.Repeat("x", padding) + `\u0068unter2-and-then-some"}`
		shown := spelled(masked(adapters.Consent{Input: []byte(input)}, &secrets))
		if strings.Contains(shown.Summary+shown.Detail, "unter") || !strings.Contains(shown.Detail, scrub.Mask) {
			t.Fatalf("%s is shown as %+v", input, shown)
		}
	}
}
