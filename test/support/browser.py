"""Fixtures for a real browser with no network, which fail a test on any error in its page."""

import shutil

import pytest

_LOCAL = ("file:", "data:", "blob:", "http://127.0.0.1:")
_REFUSED = "Failed to load resource"  # The page says so itself, and tests read that.


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser):
    """A test that serves a page on loopback sets the context online."""
    context, complaints = browser.new_context(offline=True), []
    context.on("weberror", lambda error: complaints.append(error.error))
    context.on("console", lambda m: m.text.startswith(_REFUSED) or complaints.append(m.text))
    context.on("request", lambda r: r.url.startswith(_LOCAL) or complaints.append(r.url))
    context.on("dialog", lambda dialog: dialog.accept())
    yield context.new_page()
    context.close()
    assert complaints == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def column(page, table, number):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_inner_texts()


def download(page, button):
    with page.expect_download() as pending:
        press(page, button)
    return pending.value


def warns_on_leaving(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def forbid_storage(page):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('forbidden'); }")


def unfit_for_a_phone(page):
    """What lies beside a window 390 px wide, or is too small to read in it."""
    page.set_viewport_size({"width": 390, "height": 760})
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate("""() => [...document.querySelectorAll(
        "button, a, input, select, p, td, img, #chart, #chart text")].filter((each) => {
            const box = each.getBoundingClientRect(), isClipped = each.closest(".stage");
            const isBeside = box.left < 0 || (box.right > 390 && !isClipped);
            return box.width && box.height && (box.height < 11 || isBeside);
        }).map((each) => each.outerHTML.slice(0, 100))""")
