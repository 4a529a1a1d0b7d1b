package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errandry/internal/testbed"
	"errandry/internal/testbed/browser"
)

const pageCart = `export function total(items, coupon) {
  const sum = items.reduce((n, item) => n + item.cents, 0);
%s
}
`

// pageShop gives the page an afternoon's work to show. It returns each view, with
// the text that is the last to appear in it.
func pageShop(t *testing.T, bed *testbed.Bed) map[string][2]string {
	bed.Config(pageCamera(t, "A red parcel is on the step."))
	bed.Write("src/cart.js", fmt.Sprintf(pageCart, "  return sum - coupon.cents;"))
	bed.Block("lint-changed-files", pageLintManifest, `echo '{"report": "No findings"}'`)
	bed.Block("deploy", "description: Ships the current build\nversion: 2.0.1\nmetadata: {inputs: [{name: target, type: string}, {name: version, type: string}]}", "")
	bed.Write(".errandry/actionblocks/seed-data/actionblock.yaml", "name: seed-data\nentryPoint: seed.py\n")
	bed.Write(".errandry/capabilities/skill/release-notes/SKILL.md", "---\nname: release-notes\ndescription: How we write release notes\n---\nLead with what changed.\n")
	bed.GlobalBlock("dev-server", "description: Serves the shop with hot reload\nconfirm: false", `printf 'ready in 412 ms\nGET /cart 200 8 ms\nPOST /cart/coupon 200 14 ms\n' >&2; sleep 600`)
	bed.GlobalBlock("migrate-database", "description: Applies pending migrations\nconfirm: false", `echo 'column "coupon_id" already exists' >&2; exit 1`)
	bed.GlobalBlock("coding-check", "description: Runs the unit tests\nconfirm: false", "echo '42 passed, 0 failed'")
	pageAgent(bed, "coder", fmt.Sprintf(`[{write: src/cart.js, content: %q}, {write: src/cart.test.js, content: %q}, {say: %q}]`,
		fmt.Sprintf(pageCart, "  const discount = Math.min(coupon?.cents ?? 0, sum);\n  return sum - discount;"),
		"test(\"a coupon never pays out\", () => {\n  expect(total([{ cents: 300 }], { cents: 500 })).toBe(0);\n});\n",
		"The discount is now capped at the cart's sum, and a test covers it."))

	client := bed.Connect(testbed.Choose("approve"))
	client.Action("git-summary", nil)
	failed := client.Action("migrate-database", nil)
	client.Expect(client.Confirm(client.Action("lint-changed-files", args{"files": []string{"src/cart.js"}}), true), "completed")
	running := client.Call("dispatch", action("dev-server", nil))
	monitor := client.Confirm(client.Call("dispatch", args{"controller": "vision", "instruction": "a parcel is at the door", "wait_seconds": 0}), true)
	coding := client.Settle(pageCode(client, "coder", "Stop coupons from making a total negative"))
	client.Action("deploy", args{"target": "production", "version": "1.4.0"})
	return map[string][2]string{
		"approvals":    {"approvals", "production"},
		"tasks":        {"tasks", "dev-server"},
		"coding":       {"tasks/" + coding.ID(), "never pays out"},
		"failed":       {"tasks/" + failed.ID(), "Download"},
		"running":      {"tasks/" + running.ID(), "POST /cart"},
		"monitor":      {"tasks/" + monitor.ID(), "A red parcel"},
		"blocks":       {"blocks", "deploy"},
		"block":        {"blocks/block:lint-changed-files", "eslint"},
		"capabilities": {"capabilities", "release-notes"},
		"executors":    {"executors", "coder"},
		"marketplace":  {"marketplace", "ruby"},
		"problems":     {"problems", "seed.py"},
	}
}

// With $ERRANDRY_SCREENSHOTS naming a folder, this also saves each view there, light and dark.
func TestPageFitsADeskAndAPhone(t *testing.T) {
	bed := newBed(t)
	views, tab := pageShop(t, bed), browser.SignIn(bed)
	folder, backgrounds := os.Getenv("ERRANDRY_SCREENSHOTS"), map[string]bool{}
	for _, size := range [][2]int64{{1360, 900}, {360, 740}} {
		for _, scheme := range []string{"light", "dark"} {
			tab.Screen(size[0], size[1], scheme)
			backgrounds[browser.Call[string](tab, `() => getComputedStyle(document.body).backgroundColor`)] = true
			if scheme == "dark" && folder == "" {
				continue
			}
			for name, view := range views {
				tab.Go(view[0])
				tab.Sees("main", view[1])
				spilling := browser.Call[[]string](tab, `() => [...document.querySelectorAll("html, .side, .panel, .scroll, .card, .text, .diff")]
					.filter(e => e.scrollWidth > e.clientWidth).map(e => e.className || e.tagName)`)
				if len(spilling) > 0 {
					t.Errorf("at a width of %d, %s spills out of: %s", size[0], name, strings.Join(spilling, ", "))
				}
				if folder != "" {
					tab.Until(`() => !document.querySelector("fieldset:disabled") && !document.getAnimations().length && [...document.images].every(i => i.naturalWidth)`)
					tab.Screenshot(filepath.Join(folder, fmt.Sprintf("%d-%s-%s.png", size[0], scheme, name)))
				}
			}
		}
	}
	equal(t, len(backgrounds), 2)

	// A phone shows the list or one task, with a way back.
	tab.Click("nav a", "Tasks")
	tab.Click(".row", "migrate-database")
	tab.Sees(".detail", "already exists")
	equal(t, tab.Text(".row"), "")
	tab.Click("a", "Back")
	tab.Sees(".row", "dev-server")
}
