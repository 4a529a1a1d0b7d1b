package tasks

import (
	"bytes"
	"encoding/json"

	"errandry/adapters"
	"errandry/internal/plainjson"
	"errandry/internal/scrub"
)

// masked comes before spelled, whose cut could leave half of a secret that no mask would find.
func masked(consent adapters.Consent, secrets *scrub.Secrets) adapters.Consent {
	consent.Summary, consent.Detail = secrets.Mask(consent.Summary), secrets.Mask(consent.Detail)
	consent.Input = json.RawMessage(secrets.Mask(string(plainjson.Unescape(consent.Input))))
	return consent
}

// spelled writes a consent's input into its words. An input can be large, so
// this waits until someone is to be asked.
func spelled(consent adapters.Consent) adapters.Consent {
	if len(consent.Input) == 0 {
		return consent
	}
	input := plainjson.Unescape(consent.Input) // so that a person reads "rm" where the script will
	if string(input) != "{}" {
		consent.Summary += " with " + scrub.Clip(string(input), 200)
	}
	// Indenting a deeply nested input would multiply its size.
	if indented := new(bytes.Buffer); len(input) <= 4<<10 && json.Indent(indented, input, "", "  ") == nil {
		input = indented.Bytes()
	}
	consent.Detail, consent.Input = consent.Detail+"Input: "+string(input), nil
	return consent
}
