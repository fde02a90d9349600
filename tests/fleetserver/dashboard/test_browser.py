"""The dashboard in Chromium, against a real server."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from fleetclient import Device
from fleetmodel import FleetSpec, Transitions
from tests.fleetserver.dashboard.conftest import MARKUP, NAMES, SPEC, serve_tanks


def visit(page, server, **place):
    page.goto(f"{server.url}/#{urlencode({'token': server.token, **place})}")


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def tile(page, label):
    return page.locator(".tile").filter(has=page.get_by_text(label, exact=True)).locator("b")


def traces(page, title):
    return card(page, title).locator(".plot:has(svg)").evaluate("plot => plot.data")


def test_signing_in_and_out(page, server, admin, fitted, fleet_name):
    admin.put_fleet(FleetSpec.model_validate({"name": fleet_name, **SPEC}))
    page.goto(server.url)
    for wrong in "a guess", admin.add_member(fleet_name, "a"):
        page.get_by_label("Admin token").fill(wrong)
        with page.expect_response(lambda response: response.status in (401, 403)):
            page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text("This is not the admin token.")).to_be_visible()
    page.get_by_label("Admin token").fill(server.token)
    page.keyboard.press("Enter")
    page.get_by_role("link", name=fitted).click()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text(fitted)
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_label("Admin token")).to_be_visible()
    assert fitted not in page.locator("body").inner_text()


def test_both_pages_show_the_model_and_keep_names_as_text(page, server, admin, fitted):
    visit(page, server, fleet=fitted)
    expect(tile(page, "Transitions")).to_have_text("320")
    assert server.token not in page.url
    expect(card(page, "Members").get_by_role("link")).to_have_text(sorted(NAMES))
    (heat,) = traces(page, "Similarity")
    assert sorted(map(sorted, heat["z"])) == sorted(map(sorted, admin.correlation(fitted).correlation[0]))
    assert sorted(name for trace in traces(page, "Map of the members") for name in trace["customdata"]) == sorted(NAMES)
    expect(card(page, "Similarity").locator(".ytick").filter(has_text="<a href")).to_have_count(1)
    expect(page.locator("main img, main u, svg a")).to_have_count(0)

    card(page, "Map of the members").locator(".point").first.click(force=True)
    expect(card(page, "Borrows from").get_by_role("link")).to_have_count(3)
    page.go_back()
    page.get_by_label("Find a member").fill("&lt;")
    expect(card(page, "Members").get_by_role("link")).to_have_text([NAMES[2]])
    card(page, "Members").get_by_role("link").click()
    card(page, "Borrows from").get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    low, high, predicted, measured = traces(page, "Predicted against measured")
    assert len(measured["y"]) == 80
    assert all(a < b < c for a, b, c in zip(low["y"], predicted["y"], high["y"], strict=True))
    page.get_by_label("View").select_option("Next value")
    expect(card(page, "Predicted against measured").locator(".ytitle")).to_have_text("<b>level (<i>m)")
    assert traces(page, "Predicted against measured")[3]["y"] == [
        row[0] for row in admin.rows(fitted, MARKUP).next_state
    ]
    expect(card(page, "Error over time").locator(".ytitle")).to_have_text("error of <b>level (<i>m)")
    pump = traces(page, "Policy")[0]["y"]
    assert pump[10] > 0.9 > 0.1 > pump[-10]
    assert len(traces(page, "Value")[0]["y"]) == len(pump)
    expect(card(page, "What the policy would have done")).to_contain_text("own controller chose its latest 80 actions")
    expect(page.locator("main img, main u, main i, svg a")).to_have_count(0)


def test_a_refit_and_a_rollback(page, server, admin, fleet_name):
    visit(page, server, fleet=serve_tanks(admin, fleet_name, reward=None))
    expect(card(page, "Similarity")).to_contain_text("This needs a fitted model.")
    expect(page.get_by_role("button", name="Roll back")).to_be_disabled()
    for version in 1, 2:
        page.get_by_role("button", name="Refit", exact=True).click()
        expect(tile(page, "Model")).to_have_text(f"version {version}")
    expect(card(page, "Jobs").get_by_role("row", name="refit succeeded")).to_have_count(2)

    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Roll back").click()
    assert admin.fleet(fleet_name).model_version == 2
    card(page, "Members").get_by_role("link", name="7", exact=True).click()
    expect(card(page, "Policy")).to_contain_text("has no reward")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Roll back").click()
    expect(tile(page, "Model")).to_have_text("version 1")
    assert admin.fleet(fleet_name).model_version == 1


def test_a_newcomer_appears_live_with_its_shadow_proposals(page, server, admin, fleet_name, tmp_path):
    admin.refit(serve_tanks(admin, fleet_name))
    token = admin.add_member(fleet_name, "new")
    visit(page, server, fleet=fleet_name, member="new")
    expect(card(page, "Predicted against measured")).to_contain_text("It has no transitions yet.")
    admin.plan(fleet_name, "new")
    with Device(server.url, fleet=fleet_name, member="new", token=token, directory=tmp_path) as device:
        device.sync(timeout=60)
        decision = device.decide([0.5], fallback=lambda state, context: [0.25])
        device.record([0.5], decision.action, [0.45])
        device.sync(timeout=60)
    expect(tile(page, "Transitions")).to_have_text("1")
    done, proposed = traces(page, "What the policy would have done")
    assert (done["y"], proposed["y"]) == ([0.25], decision.proposal.tolist())


def test_paging_an_unknown_fleet_and_a_server_that_restarts(page, start_server):
    server = start_server(auto_refit=False)
    visit(page, server)
    expect(card(page, "Fleets")).to_contain_text("There is no fleet yet")
    visit(page, server, fleet="tanks")
    expect(page.get_by_role("alert")).to_have_text("There is no fleet 'tanks'")
    with server.admin() as admin:
        admin.put_fleet(FleetSpec.model_validate({"name": "tanks", **SPEC}))
        page.reload()
        expect(card(page, "Members")).to_contain_text("No member yet")
        for number in range(12):
            admin.add_member("tanks", f"tank-{number:02}")
        admin.send("tanks", "tank-11", Transitions(state=[1], action=[0], next_state=[1]))
    page.get_by_role("button", name="Next").click()
    expect(card(page, "Members").get_by_role("link")).to_have_text(["tank-10", "tank-11"])
    server.kill()
    expect(page.get_by_role("status")).to_have_text("Reconnecting")
    server.start()
    expect(page.get_by_role("status")).to_have_text("Live")
    expect(page.get_by_role("alert")).to_be_hidden()
