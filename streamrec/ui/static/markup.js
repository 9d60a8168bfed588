// The elements for gesture sets, practice and the welcome.

import { $, h } from "./dom.js";

document.head.append(h("link", { rel: "stylesheet", href: "teach.css" }));
const title = $("welcome").querySelector("h2");
if (title) title.id = "welcome-title";
title?.after(h("p", { id: "welcome-saved" }));
$("events").before(h("p", { id: "armed", role: "status", hidden: true }));
$("advice").after(h("div", { id: "other-actions" }));
$("teach-form").before(
  h("div", { id: "teach-note" }),
  h("label", { id: "set-choice", hidden: true }, "Gestures of", h("select", { id: "set" })),
);
$("teach-form").after(
  h(
    "label",
    { id: "separate-choice", className: "inline", hidden: true },
    h("input", { id: "separate", type: "checkbox" }),
    h("span", { id: "separate-text" }),
  ),
  h(
    "div",
    { id: "practice", hidden: true },
    h(
      "div",
      { className: "row" },
      h("button", { id: "practise", type: "button" }, "Practise"),
      h("small", {}, "See how well they work, and learn from the misses."),
    ),
    h("div", { id: "practice-result" }),
  ),
);
$("to-compose").after(h("button", { id: "to-journal", type: "button", role: "tab" }, "Journal"));
$("compose").after(
  h(
    "section",
    { id: "journal", role: "tabpanel", hidden: true },
    h("button", { id: "journal-refresh", type: "button" }, "Refresh"),
    h(
      "label",
      { className: "inline" },
      h("input", { id: "journal-events", type: "checkbox" }),
      "Events only",
    ),
    h("div", { id: "journal-entries" }),
    h("p", { id: "journal-path", className: "path" }),
  ),
);
