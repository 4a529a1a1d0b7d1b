package e2e

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"errandry/internal/outside"
	"errandry/internal/testbed"
)

const (
	noFeature = "tests a feature that Errandry does not offer"
	noFixture = "calls a tool that only the suite's own sample server has"
)

// notApplicable says why checks cannot apply, by the start of SCENARIO/CHECK.
// They count neither way, since some pass on "tool not found". Every other
// check must pass.
var notApplicable = map[string]string{
	"completion-":                                   noFeature,
	"logging-":                                      noFeature,
	"prompts-":                                      noFeature,
	"resources-":                                    noFeature,
	"tasks-":                                        noFeature,
	"caching/sep-2549-prompts-":                     noFeature,
	"caching/sep-2549-resources-":                   noFeature,
	"sep-2164-resource-":                            noFeature,
	"tools-call-":                                   noFixture,
	"elicitation-":                                  noFixture,
	"json-schema-2020-12/":                          noFixture,
	"http-custom-header-server-validation/":         noFixture,
	"input-required-result-basic-":                  noFixture,
	"input-required-result-capability-check/":       noFixture,
	"input-required-result-multi":                   noFixture,
	"input-required-result-non-tool-request/":       noFixture,
	"input-required-result-request-state/":          noFixture,
	"input-required-result-result-type/":            noFixture,
	"input-required-result-tampered-state/":         noFixture,
	"input-required-result-missing-input-response/": noFixture,
	"input-required-result-ignore-extra-params/":    noFixture,
	"input-required-result-validate-input/":         noFixture,
	"server-stateless/sep-2575-server-rejects-undeclared-capability":          noFixture,
	"server-stateless/sep-2575-missing-capability-http-400":                   noFixture,
	"server-stateless/sep-2575-http-server-no-independent-requests-on-stream": noFixture,
	"server-stateless/sep-2575-server-no-log-without-loglevel":                noFixture,
}

func TestOfficialConformanceSuite(t *testing.T) {
	bed := newBed(t)
	target, err := url.Parse(bed.Serve().URL)
	testbed.Must(t, err)
	// The suite cannot send a token, so a proxy adds one and changes nothing else.
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: bearer(bed.Token("suite")), FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
	}})
	defer proxy.Close()

	node := outside.Installed(t, "node22", "bin", "node")
	suite := outside.Installed(t, "npm", "node_modules", "@modelcontextprotocol", "conformance", "dist", "index.js")
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		bed.Exec(bed.Program(node, suite, "server", "--url", proxy.URL+"/mcp", "--requirements", revision, "--output-dir", revision))
		reports, _ := filepath.Glob(bed.Path(revision + "/*/checks.json"))
		passed := 0
		for _, report := range reports {
			scenario := regexp.MustCompile(`^server-(.*)-\d{4}-`).FindStringSubmatch(filepath.Base(filepath.Dir(report)))[1]
			checks, err := os.ReadFile(report)
			testbed.Must(t, err)
			for _, check := range gjson.ParseBytes(checks).Array() {
				name, status := scenario+"/"+check.Get("id").Str, check.Get("status").Str
				if excused(name) {
					continue
				} else if status == "FAILURE" {
					t.Errorf("%s, %s: %.200s", revision, name, check.Get("errorMessage").Str)
				} else if status == "SUCCESS" {
					passed++
				}
			}
		}
		if t.Logf("%s: %d checks passed", revision, passed); passed == 0 {
			t.Errorf("the suite for %s did not run", revision)
		}
	}
}

func excused(check string) bool {
	for prefix := range notApplicable {
		if strings.HasPrefix(check, prefix) {
			return true
		}
	}
	return false
}
