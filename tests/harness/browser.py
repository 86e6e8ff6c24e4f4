"""Headless Chromium, which can resolve no name and so reaches only the test's daemon."""

import contextlib
import os
import re
import select
import shutil
import socket
import socketserver
import threading
import time

from selenium import webdriver

from harness import PATIENCE, wait_until

# Not UTC, and not a whole number of hours from it, so that a time in the wrong zone shows.
ZONE = "Asia/Kolkata"


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-dev-shm-usage", "window-size=1280,600",
                 "disable-background-networking", "disable-component-update", "no-proxy-server",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument(f"--{flag}")
    # Chromium's sandbox refuses root, which the daemon needs.
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    options.ignore_local_proxy_environment_variables()
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(options=options, service=service) as driver:
        driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ZONE})
        driver.set_script_timeout(PATIENCE)
        yield driver


@contextlib.contextmanager
def forwarded(socket_path):
    """Does what `ssh -L` does, and gives the address. While its `open` is cleared, new connections are dropped."""
    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as daemon, contextlib.suppress(OSError):
                daemon.connect(str(socket_path))
                other = {daemon: self.request, self.request: daemon}
                while self.server.open:
                    source = select.select(list(other), [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = server.open = True
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server
        finally:
            server.shutdown()


class Page:
    def __init__(self, driver, address):
        self.driver = driver
        self.origin = f"http://{address}/"

    def load(self, choices=""):
        """Loads the page afresh."""
        if self.driver.current_url.startswith(self.origin):
            self.run("history.pushState(null, '', arguments[0])", self.origin + choices)
            self.driver.refresh()
        else:
            self.driver.get(self.origin + choices)
        self.settle()

    def open(self, choices="", hidden=False):
        """As if the reader had edited the address, which is much quicker than a load.

        A page that takes its tab for hidden does not poll, so its chart stands still.
        """
        if not self.driver.current_url.startswith(self.origin):
            self.load()
        self.run("""Object.defineProperty(document, "hidden", { value: arguments[1], configurable: true });
            location.hash = arguments[0];
            document.dispatchEvent(new Event("visibilitychange"));""", choices, hidden)
        self.settle()

    def back(self):
        self.driver.execute_async_script("addEventListener('popstate', () => arguments[0]()); history.back()")
        self.settle()

    def settle(self):
        """Waits until the page has the answers to its choices."""
        self.driver.execute_async_script("""const check = () => (
            document.querySelector("main[aria-busy=false]") ? arguments[0]() : setTimeout(check, 10));
            setTimeout(check);""")

    def click(self, selector):
        self.run("document.querySelector(arguments[0]).click()", selector)
        self.settle()

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        """Those of the elements that are displayed."""
        return self.run("""return [...document.querySelectorAll(arguments[0])].filter((node) => node.checkVisibility())
            .map((node) => (node.selectedOptions ? node.selectedOptions[0]?.text ?? "" : node.innerText).trim())""",
                        selector)

    def wait_for(self, selector, pattern):
        def look():
            # Asking without a pause would take the CPU from the page.
            return re.search(pattern, "\n".join(self.texts(selector))) or time.sleep(0.05)

        try:
            return wait_until(look, f"/{pattern}/ in {selector}")
        except AssertionError as error:
            raise AssertionError(f"{error}. The page says:\n{self.texts('body')[0]}") from None

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def box(self, selector):
        return self.run("return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector)

    def choose(self, picker, value):
        self.run("""const picker = document.querySelector(arguments[0]);
            picker.value = arguments[1];
            picker.dispatchEvent(new Event("change"));""", picker, value)
        self.settle()

    def type(self, selector, text):
        self.run("document.querySelector(arguments[0]).focus({ preventScroll: true })", selector)
        for letter in text:
            self.driver.execute_cdp_cmd("Input.insertText", {"text": letter})

    def press(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()

    def drag(self, start, end, y):
        actions = webdriver.ActionChains(self.driver, duration=0)
        mouse = actions.w3c_actions.pointer_action
        mouse.move_to_location(start, y).pointer_down().move_to_location(end, y).pointer_up().move_to_location(0, 0)
        actions.perform()

    def fetched(self):
        return self.run("return performance.getEntriesByType('resource').map((one) => one.name)")

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def set_theme(self, theme):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def set_size(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600})
