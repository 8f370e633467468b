"""Opens the HTML report in a headless browser, and uses it as a reader would."""

import base64
import json
import time

from bidi import PATIENCE_S, Session

DESKTOP, PHONE = (1280, 900), (360, 740)

# The room to the left of each plot, and above it: GUTTER and PLOT_MARGIN in plot.js.
GUTTER, MARGIN = 104, 7

# WebDriver's codes.
TAB, ENTER, SHIFT, ESCAPE, PAGE_UP, END = "\ue004\ue007\ue008\ue00c\ue00e\ue010"


class Browser:
    def __init__(self, name, folder, dark=False):
        self.name, self.dark = name, dark
        self._session = Session(name, folder, dark)
        self.pid = self._session.pid
        self._tab = self._session.send("browsingContext.create", type="tab")["context"]
        self._session.send("session.subscribe", events=["log.entryAdded"], contexts=[self._tab])
        self.resize(*DESKTOP)

    def close(self):
        self._session.close()

    def _send(self, method, **parameters):
        return self._session.send(method, context=self._tab, **parameters)

    def resize(self, width, height, scale=1):
        self.width = width
        size = {"width": width, "height": height}
        self._send("browsingContext.setViewport", viewport=size, devicePixelRatio=scale)

    def open(self, path, address=""):
        """As a new visit, even to the page that is open."""
        if address or "#" in self.script("return location.href"):
            self._send("browsingContext.navigate", url="about:blank", wait="complete")
        self._send("browsingContext.navigate", url=path.as_uri() + address, wait="complete")
        assert self.complaints() == []
        return self

    def reload(self):
        self._send("browsingContext.reload", wait="complete")

    def go(self, steps):
        """Back, or Forward."""
        before = self.address()
        self.script("history.go(arguments[0])", steps)
        self.wait_until(lambda: self.address() != before)

    def address(self):
        return self.script("return location.hash")

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def complaints(self):
        """Uncaught errors and the like, since the last time."""
        self.script("")
        events, self._session.events = self._session.events, []
        return [event["params"]["text"] for event in events]

    def script(self, source, *arguments):
        """The body of a function. What goes in and what comes out must fit in JSON."""
        call = f"(async function() {{{source}\n}})(...{json.dumps(arguments)})"
        answer = self._session.send(
            "script.evaluate",
            expression=f"{call}.then(result => JSON.stringify(result ?? null))",
            target={"context": self._tab},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def each(self, selector, expression):
        """Of every element that matches and is shown, which the expression knows as `e`."""
        return self.script(
            f"""return [...document.querySelectorAll(arguments[0])]
                .filter(e => e.checkVisibility()).map(e => {expression})""",
            selector,
        )

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        (only,) = self.each(selector, "e.innerText")
        return only

    def screenshot(self, path, selector=None, height=None):
        """Of the whole page or one element, down to at most `height`."""
        (box,) = self.each(
            selector or "html",
            """(({x, y, width, height}) => ({x: x + scrollX, y: y + scrollY, width, height}))(
                e.getBoundingClientRect())""",
        )
        clip = box | {"type": "box", "height": min(box["height"], height or box["height"])}
        image = self._send("browsingContext.captureScreenshot", origin="document", clip=clip)
        path.write_bytes(base64.b64decode(image["data"]))

    def _box(self, selector, text=None):
        """Of the first that is shown, once it is in the middle of the window."""
        return self.script(
            """const [selector, text] = arguments;
            const found = [...document.querySelectorAll(selector)].find(
                e => e.checkVisibility() && (text === null || e.textContent === text));
            if (!found)
                throw new Error(`no ${selector} says ${text}`);
            found.scrollIntoView({block: 'center'});
            await new Promise(requestAnimationFrame);  // until then, the pointer meets the old one
            return found.getBoundingClientRect()""",
            selector,
            text,
        )

    def _pointer(self, *steps, kind="mouse"):
        """Each step is a place to go to, "down" or "up"."""
        actions = [
            {"type": f"pointer{step.title()}", "button": 0}
            if isinstance(step, str)
            else {"type": "pointerMove", "x": round(step[0]), "y": round(step[1])}
            for step in steps
        ]
        device = {"type": "pointer", "id": kind, "parameters": {"pointerType": kind}}
        self._send("input.performActions", actions=[device | {"actions": actions}])

    def _middle(self, selector, text=None):
        box = self._box(selector, text)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, selector, text=None):
        self._pointer(self._middle(selector, text), "down", "up")

    def hover(self, selector):
        self._pointer(self._middle(selector))
        return self.tooltip()

    def press(self, *keys):
        """On whatever has the focus. Shift holds for the keys after it."""
        actions = [
            {"type": kind, "value": key}
            for key in keys
            for kind in (["keyDown"] if key == SHIFT else ["keyDown", "keyUp"])
        ] + [{"type": "keyUp", "value": SHIFT}] * (SHIFT in keys)
        self._send("input.performActions", actions=[{"type": "key", "id": "k", "actions": actions}])

    def focus(self, selector):
        self.script("document.querySelector(arguments[0]).focus()", selector)

    def focused(self):
        """Its id, or else its text."""
        return self.script("const e = document.activeElement; return e.id || e.textContent")

    def table(self, selector):
        """The rows that are shown, by the titles of the columns."""
        return self.each(
            f"{selector} tbody tr:not(.detail)",
            "Object.fromEntries([...e.cells].map(cell => [cell.dataset.title, cell.textContent]))",
        )

    def tiles(self):
        return dict(self.each(".tiles div", "[e.firstChild.textContent, e.lastChild.textContent]"))

    def plots(self):
        return self.each("figure:not([data-plot=axis])", "e.dataset.plot")

    def tooltip(self):
        """Its facts, of which a hidden one has none."""
        return dict(self.each("#tooltip > span", "[e.textContent, e.nextSibling.textContent]"))

    def _places(self, plot, *shares):
        box = self._box(f"[data-plot='{plot}'] canvas")
        left, top = box["x"] + GUTTER, box["y"] + MARGIN
        width, height = box["width"] - GUTTER, box["height"] - 2 * MARGIN
        return [(left + across * width, top + down * height) for across, down in shares]

    def point(self, plot, across, down=0.5):
        """Both are shares of the plot's size. Returns the tooltip."""
        self._pointer((0, 0), *self._places(plot, (across, down)))
        return self.tooltip()

    def drag(self, plot, start, end):
        """With a finger, on a phone."""
        first, last = self._places(plot, (start, 0.5), (end, 0.5))
        kind = "touch" if self.width == PHONE[0] else "mouse"
        self._pointer(first, "down", last, "up", kind=kind)

    def inked(self, plot):
        """Where the plot has colour, rather than greys: `across`, `down` and the colour."""
        return self.script(
            """const [plot, gutter, margin] = arguments, found = [];
            const canvas = document.querySelector(`[data-plot='${plot}'] canvas`);
            const [width, height] = [canvas.width - gutter, canvas.height - 2 * margin];
            const {data} = canvas.getContext('2d').getImageData(gutter, margin, width, height);
            for (let i = 0; i < width * height; i++) {
                const rgb = [data[4 * i], data[4 * i + 1], data[4 * i + 2]];
                if (Math.max(...rgb) - Math.min(...rgb) > 20) {
                    found.push([(i % width + 0.5) / width, (Math.floor(i / width) + 0.5) / height,
                                `rgb(${rgb.join(', ')})`]);
                }
            }
            return found""",
            plot,
            GUTTER,
            MARGIN,
        )

    def cut_off(self):
        """The text of whatever lies outside the window, or is wider than the room that shows it."""
        found = self.each(
            "body, body :not(#tooltip, #tooltip *, .plots, .plots *, .stacked, .ticks *, .flame *)",
            """(e.getBoundingClientRect().right > document.documentElement.clientWidth + 1 ||
                e.clientWidth && e.scrollWidth > e.clientWidth + 2 ||
                e.matches('.wrapped') && e.scrollHeight > e.clientHeight + 2) &&
               `${e.tagName}.${e.className}: ${e.textContent.slice(0, 40)}`""",
        )
        return list(filter(None, found))
