// What a browser that is not signed in sees.

import { keepToken, wayIn } from "./client.js";
import { callout, prose } from "./parts/controls.js";
import { h } from "./parts/dom.js";

/**
 * @param {string} reason why the last try failed, if one did
 * @param {() => void} enter
 */
export async function signInScreen(reason, enter) {
  return h("main", { class: "gate" },
    h("div", { class: "card" },
      h("img", { src: "icon.svg", alt: "", width: 44, height: 44 }),
      h("h1", {}, "Sign in to Errandry"),
      reason && callout("bad", prose(reason)),
      (await wayIn()) === "token" ? tokenForm(enter) : linkAdvice()));
}

function linkAdvice() {
  return [
    h("p", {}, "Only you can open this page. Run this in a terminal, and it signs your browser in:"),
    h("pre", { class: "text" }, "errandry ui"),
  ];
}

/** @param {() => void} enter */
function tokenForm(enter) {
  // A header can carry only ASCII, so anything else would fail as if offline.
  const token = h("input", { type: "password", name: "token", required: true, autofocus: true, autocomplete: "current-password", pattern: "\\s*[!-~]+\\s*" });
  const submit = () => {
    keepToken(token.value.trim());
    enter();
  };
  return h("form", { onsubmit: submit },
    h("label", { class: "field" }, h("span", {}, "Your token"), token),
    h("button", { class: "button primary" }, "Sign in"),
    h("p", { class: "faint" }, "Whoever runs this server makes one with ", h("code", {}, "errandry token create"), ". This browser keeps it until you sign out."));
}
