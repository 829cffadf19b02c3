"""Short ways to use the console, as a person would."""

import mimetypes
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect

HTML = "<img src=x onerror=alert(1)><b>Coffee</b>"


def sign_in(page, key):
    page.get_by_label("Your key").fill(key)
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def visit(page, *links):
    for name in links:
        page.locator("nav").get_by_role("link", name=name, exact=True).first.click()
        expect(page.locator("nav [aria-current]").get_by_text(name, exact=True).first).to_be_visible()
        expect(page.locator("#app")).to_have_attribute("aria-busy", "false")


def shows(page, text, **options):
    expect(page.locator("body")).to_contain_text(text, use_inner_text=True, **options)


def open_page(page, path):
    """Go to the page at `#/path`, and wait until it is shown."""
    go = "path => new Promise((done) => { addEventListener('hashchange', done); location.hash = `#/${path}`; })"
    page.evaluate(go, path)
    expect(page.locator("#app")).to_have_attribute("aria-busy", "false")


def choose(page, content, name="a.jpg"):
    file = {"name": name, "mimeType": mimetypes.guess_type(name)[0], "buffer": content}
    page.locator("input[type=file]").first.set_input_files(file)


def paste(target, picture):
    target.evaluate(
        """(target, bytes) => {
            const clipboardData = new DataTransfer();
            clipboardData.items.add(new File([new Uint8Array(bytes)], "a.jpg"));
            target.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
        }""",
        list(picture),
    )


def name_sku(page, code, name):
    page.get_by_role("dialog").get_by_label("Code").fill(code)
    page.get_by_role("dialog").get_by_label("Name").fill(name)
    page.keyboard.press("Enter")


@contextmanager
def failing(page, pattern, *, after_arrival=False):
    """Cut these requests off, and give the list of them. With `after_arrival`, only the answer is lost."""
    requests, cutting = [], True

    def cut(route):
        requests.append(route.request)
        if not cutting:
            return route.continue_()
        if after_arrival:
            route.fetch()
        return route.abort()

    page.may_fail = True
    page.route(pattern, cut)
    yield requests
    cutting = False


class Photo:
    """The box editor's photo. Points are in the photo's pixels, and hold while all of it is in view.

    On a phone it is touched through Chromium's input pipeline, so touch adjustment and `touch-action` apply.
    """

    def __init__(self, page, size):
        self.page, self.size = page, np.array(size)
        self.canvas = page.get_by_role("application")
        self._touch = page.context.new_cdp_session(page) if page.evaluate("navigator.maxTouchPoints") else None

    def on_screen(self, *points):
        """Return where these points of the photo are."""
        area = self.canvas.evaluate(
            """async (canvas) => {
                canvas.scrollIntoView({ block: "nearest" });
                await new Promise(requestAnimationFrame);
                await new Promise(requestAnimationFrame);
                return canvas.getBoundingClientRect().toJSON();
            }"""
        )
        corner, frame = np.array([area["x"], area["y"]]), np.array([area["width"], area["height"]])
        return corner + frame / 2 + (np.array(points) - self.size / 2) * min(frame / self.size)

    def stroke(self, *paths):
        """Press, move and lift a pointer along each path of screen points, all at once."""
        if self._touch:
            for step, points in enumerate(zip(*paths, strict=True)):
                fingers = [{"id": i, "x": float(x), "y": float(y)} for i, (x, y) in enumerate(points)]
                kind = "touchMove" if step else "touchStart"
                self._touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
            self._touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            (path,) = paths
            for step, (x, y) in enumerate(path):
                self.page.mouse.move(float(x), float(y))
                if not step:
                    self.page.mouse.down()
            self.page.mouse.up()

    def drag(self, start, end):
        self.stroke(np.linspace(*self.on_screen(start, end), 4))

    def draw(self, box):
        x, y, width, height = box
        self.drag((x, y), (x + width, y + height))

    def tap(self, box):
        x, y, width, height = box
        self.stroke(self.on_screen((x + width / 2, y + height / 2)))

    def colour_at(self, point):
        """Return the colour that is painted where this point of the photo lies."""
        read = """(canvas, [x, y]) => {
            const { left, top, width } = canvas.getBoundingClientRect();
            const density = canvas.width / width;
            return [...canvas.getContext("2d").getImageData((x - left) * density, (y - top) * density, 1, 1).data];
        }"""
        return tuple(self.canvas.evaluate(read, self.on_screen(point)[0].tolist())[:3])
