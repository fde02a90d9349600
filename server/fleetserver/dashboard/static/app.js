// Signing in, choosing the page from the address, and keeping it up to date.

import { Refusal, session } from "./api.js";
import { h, link, show } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { fleetsPage } from "./fleets.js";
import { memberPage } from "./member.js";
import { release } from "./plots.js";

const PAUSE = 2000;
const [main, trail, pulse, problem, signOut] = ["main", "#trail", "#pulse", "#problem", "#sign-out"].map((selector) => document.querySelector(selector));
let page, timer, lastingProblem;

function open(complaint) {
  const place = new URLSearchParams(location.hash.slice(1));
  if (place.has("token")) {
    session.open(place.get("token"));
    place.delete("token");
    history.replaceState(null, "", `#${place}`);
  }
  const fleet = place.get("fleet"), member = fleet && place.get("member");
  const tools = { attempt, act };
  page = session.token && (member ? memberPage(fleet, member, tools) : fleet ? fleetPage(fleet, tools) : fleetsPage());
  document.title = [page && member, page && fleet, "fleetgp"].filter(Boolean).join(" · ");
  show(trail, page && [fleet && h("a", { href: link(fleet) }, fleet), member && h("a", { href: link(fleet, member) }, member)]);
  show(pulse);
  report(lastingProblem = null);
  signOut.hidden = !page;
  release(main);
  main.replaceChildren(...(page ? page.parts : [signInForm(complaint)]));
  main.querySelector("form input")?.focus();
  scrollTo(0, 0);
  refresh();
}

function signInForm(complaint) {
  const token = h("input", { type: "password", ariaLabel: "Admin token", placeholder: "Admin token", autocomplete: "current-password", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    session.open(token.value);
    open();
  };
  return h(
    "form.card", { onsubmit },
    h("h1", "Sign in"),
    h("p.hint", "The token is in the file ", h("code", "admin-token"), " in the server's data directory, unless ", h("code", "FLEETGP_ADMIN_TOKEN"), " sets it."),
    token,
    complaint && h("p.notice.bad", { role: "alert" }, complaint),
    h("button.primary", "Sign in"),
  );
}

async function refresh() {
  const mine = page;
  clearTimeout(timer);
  if (!mine) return;
  if (!document.hidden && (await attempt(mine.refresh))) report(lastingProblem);
  if (page !== mine) return;
  clearTimeout(timer);
  timer = setTimeout(refresh, PAUSE);
}

// Runs `work` for the present page, shows its failure, and says whether all went well.
async function attempt(work) {
  const mine = page;
  let failure = null;
  try {
    await work();
  } catch (error) {
    failure = error ?? new Error("the plots could not be loaded");
  }
  if (page !== mine) return false;
  const lost = failure && !(failure instanceof Refusal);
  pulse.className = lost ? "lost" : "";
  show(pulse, lost ? "Reconnecting" : "Live");
  if (failure?.status === 401 || failure?.status === 403) {
    session.close();
    open("This is not the admin token.");
  } else if (failure) {
    report(lost ? `What you see may be out of date: ${failure.message}` : failure.message);
    if (failure.status === 404) main.querySelectorAll(".card, .tiles, button").forEach((part) => part.remove());
  }
  return !failure;
}

// An operator's change. Its refusal stays on the page until the next one.
async function act(change) {
  const mine = page, succeeded = await attempt(change);
  if (page !== mine) return;
  lastingProblem = succeeded ? null : problem.textContent;
  await refresh();
}

function report(text) {
  problem.hidden = !text;
  show(problem, text && text[0].toUpperCase() + text.slice(1));
}

signOut.onclick = () => {
  session.close();
  open();
};
addEventListener("hashchange", () => open());
document.addEventListener("visibilitychange", refresh);
open();
