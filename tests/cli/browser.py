"""Opens the HTML report in headless Chromium, and uses it as a reader would."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars""".split()

# The room to the left of each plot, and above it: GUTTER and PLOT_MARGIN in plot.js.
GUTTER, MARGIN = 104, 7


class Browser:
    def __init__(self, width=1280, height=900):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)
        self.resize(width, height)

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, path, theme="light"):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(path.as_uri())
        assert self.complaints() == []
        return self

    def complaints(self):
        """Uncaught errors, and whatever the page was refused, since the last time."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        source = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.script(source, selector)

    def _centred(self, element):
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def click(self, selector, text=None):
        index = 0 if text is None else self.texts(selector).index(text)
        self._centred(self.all(selector)[index]).click()

    def table(self, selector):
        """The rows that are shown, by the titles of the columns."""
        titles, *lines = self.script(
            """return [...document.querySelector(arguments[0]).querySelectorAll('tr:not(.detail)')]
                .map(row => [...row.cells].map(cell => cell.textContent))""",
            selector,
        )
        return [dict(zip(titles, line)) for line in lines]

    def tiles(self):
        return dict(zip(self.texts(".tiles dt"), self.texts(".tiles dd")))

    def plots(self):
        return self.script(
            "return [...document.querySelectorAll('figure')].map(e => e.dataset.plot)"
            ".filter(name => name != 'axis')"
        )

    def tooltip(self):
        """Its facts, or None while it is hidden."""
        if not self.one("#tooltip").is_displayed():
            return None
        return dict(zip(self.texts("#tooltip > span"), self.texts("#tooltip > b")))

    def _canvas(self, plot):
        return self.one(f"[data-plot='{plot}'] canvas")

    def _move(self, actions, plot, across, down):
        canvas = self._centred(self._canvas(plot))
        width, height = canvas.size["width"], canvas.size["height"]
        x = GUTTER + across * (width - GUTTER) - width / 2
        y = (down - 0.5) * (height - 2 * MARGIN)
        return actions.move_to_element_with_offset(canvas, round(x), round(y))

    def _actions(self):
        return ActionChains(self.driver, duration=0)

    def point(self, plot, across, down=0.5):
        """Both are shares of the plot's size. Returns the tooltip."""
        self._move(self._actions(), plot, across, down).perform()
        return self.tooltip()

    def hover(self, selector):
        self._actions().move_to_element(self._centred(self.one(selector))).perform()
        return self.tooltip()

    def drag(self, plot, start, end):
        actions = self._move(self._actions(), plot, start, 0.5).click_and_hold()
        self._move(actions, plot, end, 0.5).release().perform()

    def press(self, *keys):
        """On whatever has the focus. A modifier holds for the keys after it."""
        self.driver.switch_to.active_element.send_keys(*keys)

    def inked(self, plot):
        """Where the plot has colour, rather than greys: pairs of `across` and `down`."""
        return self.script(
            """const [canvas, gutter, margin] = arguments, found = [];
            const [width, height] = [canvas.width - gutter, canvas.height - 2 * margin];
            const {data} = canvas.getContext('2d').getImageData(gutter, margin, width, height);
            for (let i = 0; i < width * height; i++) {
                const rgb = data.slice(4 * i, 4 * i + 3);
                if (Math.max(...rgb) - Math.min(...rgb) > 20)
                    found.push([(i % width + 0.5) / width, (Math.floor(i / width) + 0.5) / height]);
            }
            return found""",
            self._canvas(plot),
            GUTTER,
            MARGIN,
        )
