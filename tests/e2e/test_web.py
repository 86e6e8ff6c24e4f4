"""The web page in headless Chromium, which can resolve no name and so reaches only the test's daemon."""

import re
import shutil

import pytest

from harness import machine, row, wait_until
from harness.cgroup import Cgroup

webdriver = pytest.importorskip("selenium.webdriver")


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, pmusysd, choices=""):
        self.origin = f"http://{pmusysd.status()['listen']}/"
        self.driver.get(self.origin + choices)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.innerText.trim())"
        return self.driver.execute_script(script, selector)

    def wait_for(self, selector, pattern):
        wait_until(lambda: re.search(pattern, "\n".join(self.texts(selector))), f"/{pattern}/ in {selector}")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def set_theme(self, theme):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


@pytest.fixture(scope="module")
def browser():
    machine.require("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium's sandbox refuses root, which the daemon needs.
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1280,1000",
                 "disable-background-networking", "disable-component-update", "no-proxy-server",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    options.ignore_local_proxy_environment_variables()
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(options=options, service=service) as driver:
        yield driver


@pytest.fixture
def page(browser):
    page = Page(browser)
    page.errors()
    yield page
    browser.get("about:blank")


def cell(syscall, column):
    return f'tr[data-syscall="{syscall}"] [data-column="{column}"]'


def test_shows_a_known_workload(page, calls, daemon):
    work = calls("open", 12000, 3000, "hold", "pread-fresh", 50, 64, "hold")
    pmusysd = daemon(work, Measure="all", Events="cycles,page-faults", Listen="127.0.0.1:0")
    work.go()
    page.open(pmusysd)
    page.wait_for(cell("openat", "calls"), "^12,000$")
    assert page.texts(cell("openat", "errors")) == ["3,000"]

    report = pmusysd.report()
    assert [re.sub(r"[^\w -]", "", text) for text in page.texts("#counters li")] == [
        f"{each['name']} {each['status'].replace('-', ' ')}" for each in report["events"]]
    for each in report["events"]:
        assert each.get("reason", "") in "".join(page.texts("#reasons"))

    page.find(cell("openat", "name")).click()
    page.wait_for("#errnos", r"ENOENT\s+3,000\s+25.0%")
    bars = page.driver.execute_script("return [...document.querySelectorAll('.histogram div')].map((bar) => bar.title)")
    assert sum(int(title.split()[-2].replace(",", "")) for title in bars if title) == 12000

    work.go()
    page.find('#event option[value="page-faults"]').click()
    page.wait_for(cell("pread64", "total"), "^3.2k$")
    assert row(pmusysd.report(), "pread64")["values"]["page-faults"]["total"] == 3200
    assert page.texts("#syscalls tbody .name")[0] == page.texts("#legend .name")[0] == "pread64"

    page.find('th[data-column="calls"] button').click()
    assert page.texts("#syscalls tbody .name")[:2] == ["openat", "close"]
    page.find('th[data-column="calls"] button').click()
    assert page.texts("#syscalls tbody .name")[-1] == "openat"
    page.find("#filter").send_keys("CLO")
    assert page.texts("#syscalls tbody .name") == ["close"]

    page.find('#event option[value="wall-time"]').click()
    page.wait_for("#tiles", r"(?i)Share of all wall-time\s+\u2013")
    page.find('#event option[value="page-faults"]').click()

    page.find('#window option[value="1m"]').click()
    page.driver.refresh()
    page.wait_for("#chart-title", "^page-faults")

    def brightness(theme):
        page.set_theme(theme)
        color = page.find("body").value_of_css_property("background-color")
        return int(re.search(r"\d+", color)[0])

    assert brightness("dark") < 50 and brightness("light") > 200
    fetched = page.driver.execute_script("return performance.getEntriesByType('resource').map((one) => one.name)")
    assert fetched and all(address.startswith(page.origin) for address in fetched)
    assert page.errors() == []


def test_shows_the_account_and_a_flame_graph_that_zooms(page, workload, daemon, scratch):
    work = workload("causes", "hold", "inotify", 500, cwd=scratch)
    pmusysd = daemon(work, Listen="127.0.0.1:0")
    pmusysd.create_profile(pids=[work.pid], frequency=997)
    work.go()
    page.open(pmusysd, "#syscall=openat")
    page.wait_for("#account", r"CPU \d+ ms\s+syscalls \d+%")
    page.wait_for("#detail", r"handler \d+%")
    page.wait_for("#flame-note", "StacksOverTCP=yes")

    pmusysd.reload("[Daemon]\nStacksOverTCP=yes\n")
    wait_until(lambda: page.find("#flame").size["height"] > 100, "the flame graph")
    page.driver.switch_to.frame(page.find("#flame"))
    frames = page.driver.find_elements("xpath", "//*[@class='frame'][*[text()='inotify_handle_inode_event']]")
    widest = max(frames, key=lambda frame: float(frame.get_dom_attribute("width")[:-1]))
    assert widest.get_dom_attribute("width") != "100%"
    widest.find_element("tag name", "rect").click()
    assert widest.get_dom_attribute("width") == "100%"
    page.driver.switch_to.default_content()
    assert page.errors() == []


def test_says_when_the_daemon_is_gone_and_follows_a_restart(page, calls, daemon):
    work = calls("getppid", 5000, "hold", "getppid", 70, "hold")
    pmusysd = daemon(work, Listen="127.0.0.1:0")
    address = pmusysd.status()["listen"]
    work.go()
    page.open(pmusysd)
    page.wait_for(cell("getppid", "calls"), "^5,000$")

    pmusysd.kill()
    page.wait_for("#banner", "does not answer. These figures are from")
    pmusysd.start({"Pids": work.pid, "Listen": address})
    work.go()
    page.wait_for(cell("getppid", "calls"), "^70$")
    page.wait_for("#banner", "restarted")
    assert page.texts("#state") == ["live"]
    assert [message for message in page.errors() if "net::ERR_" not in message] == []


def test_a_hostile_name_stays_text(page, calls, daemon, cgroup, request):
    parent = cgroup()
    group = Cgroup(parent.folder / "<img src=x onerror=alert(1)>\u202e\x1b\udcff")
    work = calls("getppid", 5, "hold")
    group.folder.mkdir()
    request.addfinalizer(group.remove)
    group.add(work)
    pmusysd = daemon(parent, Measure="all", Listen="127.0.0.1:0")
    work.go()
    page.open(pmusysd, "#syscall=getppid&event=<img src=x>&profile=<img src=x>")

    page.wait_for("#cgroups", re.escape(r"<img src=x onerror=alert(1)>\u{202e}\u{1b}\xff"))
    assert page.texts("img") == [] and page.errors() == []
