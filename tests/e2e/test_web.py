"""The web page in Chromium. The tests share a browser, and a daemon whose history holds an incident."""

import contextlib
import dataclasses
import datetime
import fcntl
import os
import re
import sys
import tempfile
import time
import urllib.parse
import zoneinfo
from pathlib import Path

import pytest

from harness import WORKLOADS, machine, wait_until
from harness.cgroup import Cgroup
from harness.daemon import Daemon
from harness.processes import Held, Process

browser = pytest.importorskip("harness.browser")
Keys = pytest.importorskip("selenium.webdriver").Keys
pytestmark = pytest.mark.plain_build

STEP = 10
READS = 12000
HOSTILE = "<img src=x onerror=alert(1)>\u202e\x1b\udcff"
ERRNOS = ["ENOENT", "EEXIST", "ENOTDIR", "ENAMETOOLONG", "ELOOP", "EBADF"]
# Fails with the Nth of ERRNOS N times.
FAILURES = """
import os
here = os.open(".", os.O_RDONLY)
os.symlink("loop", "loop")
for count, (path, fd) in enumerate(
        [("no/x", here), (".", here), ("/dev/null/x", here), ("x" * 300, here), ("loop/x", here), ("x", 99)], 1):
    for _ in range(count):
        try:
            os.mkdir(path, dir_fd=fd)
        except OSError:
            pass
"""
SCALES = {"": 1, "k": 1e3, "M": 1e6, "s": 1, "ms": 1e-3, "\u00b5s": 1e-6, "ns": 1e-9}


@dataclasses.dataclass
class Host:
    """A daemon that measures one unit. From `began` to `ended`, a command there made a burst of pread64."""
    pmusysd: Daemon
    unit: Cgroup
    settings: dict
    environment: dict
    began: float = 0
    ended: float = 0

    def start(self, prefix=()):
        self.pmusysd.start(self.settings, prefix, env=self.environment)

    def spawn(self, *command, group=None, **options):
        procs = (group or self.unit).folder / "cgroup.procs"
        return Process("sh", "-c", 'echo $$ >"$0" && exec "$@"', procs, *command, **options)

    def calls(self, *steps, group=None):
        work = Held(WORKLOADS / "calls", "hold", *steps)
        try:
            work.wait_for_hold()
            (group or self.unit).add(work)
            work.go()
        finally:
            work.destroy()


@pytest.fixture(scope="module")
def host():
    machine.require("root", "btf", "cgroup2")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pmusys-")))
        unit = Cgroup(Path(tempfile.mkdtemp(prefix="pmusys-test-", suffix=".service", dir=machine.cgroup_root())))
        stack.callback(unit.remove)
        settings = {"Cgroups": unit.path, "Measure": "all", "Events": "cycles,page-faults", "Listen": "127.0.0.1:0",
                    "StateDirectory": folder / "state"}
        (folder / "state").mkdir()
        host = Host(Daemon(folder, None), unit, settings, dict(os.environ))
        stack.callback(host.pmusysd.stop)
        host.pmusysd.configure("")
        # To this daemon, the kernel is a 2.6.
        host.start(prefix=["setarch", "--uname-2.6"])

        host.calls("open", 1200, 300)
        host.spawn(sys.executable, "-IS", "-c", FAILURES, cwd=folder).finish().check()
        host.began = time.time()
        host.calls("name", "burster", "pread", READS, 1 << 20)
        host.ended = time.time()
        host.pmusysd.stop()
        host.start()
        yield host


@pytest.fixture(scope="module")
def waiter(host):
    """A flock that has waited since the daemon's start, and the file whose closing ends that."""
    with tempfile.NamedTemporaryFile() as file, open(file.name) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = host.spawn("flock", file.name, "true")
        try:
            wait_until(lambda: re.search(rf"-> FLOCK .* {process.pid} ", Path("/proc/locks").read_text()), "the wait")
            yield process, lock, time.time()
        finally:
            process.destroy()


@pytest.fixture(scope="module")
def tunnel(host):
    with browser.forwarded(host.pmusysd.socket) as server:
        yield server


@pytest.fixture(scope="module")
def driver():
    machine.require("root", "chromium", "chromedriver")
    with browser.chromium() as driver:
        yield driver


@pytest.fixture
def page(driver, tunnel, waiter):
    """The page as the Unix socket serves it. The test fails on any error in the console but a failed request."""
    page = browser.Page(driver, tunnel.address)
    page.set_size(1280, 600)
    page.set_theme("light")
    yield page
    assert [message for message in page.errors() if "Failed to load resource" not in message] == []


@pytest.fixture
def client_profile(host):
    """client_profile(process, **body) gives the name of a profile that has no history."""
    names = []

    def create(process, **body):
        names.append(host.pmusysd.create_profile(pids=[process.pid], measure="all", events=["page-faults"], **body))
        return names[-1]

    yield create
    for name in names:
        host.pmusysd.request("DELETE", f"/v1/profiles/{name}").check(204)


def cell(syscall, column):
    return f'tr[data-syscall="{syscall}"] [data-column="{column}"]'


def names(page):
    return page.texts("#syscalls tbody .name")


def choices(page):
    return dict(urllib.parse.parse_qsl(urllib.parse.urlparse(page.driver.current_url).fragment))


def local(seconds):
    return datetime.datetime.fromtimestamp(seconds, zoneinfo.ZoneInfo(browser.ZONE))


def clock(seconds):
    """A pattern for a time on the page, which has the date too if midnight has passed."""
    return rf"(?:[\d-]+ )?{local(seconds):%H:%M:%S}"


def any_clock(first, last):
    return f"(?:{'|'.join(map(clock, range(int(first), int(last) + 1)))})"


def next_step(seconds):
    return (seconds // STEP + 1) * STEP


def sweep(page, syscall):
    """Points at each pixel of the chart. Gives (x, the legend's title, the syscall's rate or None)."""
    readings = page.run("""
        const { left, right } = document.getElementById("overlay").getBoundingClientRect();
        const canvas = document.getElementById("canvas");
        const readings = [];
        for (let x = Math.ceil(left); x < right; x++) {
          canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: x }));
          const line = [...document.querySelectorAll("#legend .name")].find((one) => one.textContent === arguments[0]);
          readings.push([x, document.getElementById("chart-time").textContent, line.nextSibling.textContent]);
        }
        canvas.dispatchEvent(new PointerEvent("pointerleave"));
        return readings;""", syscall)

    def number(text):
        digits, unit = re.fullmatch(r"(-?[\d.]+) ?(\D*)", text).groups()
        return float(digits) * SCALES[unit]

    return [(x, title, None if text == "\u2013" else number(text)) for x, title, text in readings]


def rates(page, syscall):
    return [rate for _, _, rate in sweep(page, syscall) if rate is not None]


def test_tcp_names_units_and_says_how_to_see_commands_and_stacks(page, host):
    page.origin = f"http://{host.pmusysd.status()['listen']}/"
    page.load()
    page.wait_for("#containers", host.unit.folder.name)
    assert "ssh -L" in page.texts("#detail")[0] and "burster" not in page.texts("body")[0]
    page.wait_for("#flame-note", "StacksOverTCP=yes")

    page.click(cell("openat", "name"))
    page.wait_for("#detail h2", "openat")
    assert "ssh -L" in page.texts("#detail")[0]
    assert sum("comm" in address for address in page.fetched()) == 1


def test_a_fresh_page_tells_when_what_and_who_after_a_restart(page, host):
    page.load()
    page.wait_for("#detail h2", "^pread64$")
    step = host.began // STEP * STEP
    page.wait_for("#peak", f"^Most CPU time at {any_clock(step, host.ended)}$")
    assert names(page)[0] == page.texts("#legend .name")[0] == "pread64"
    unit = host.unit.folder.name
    for table, caller in (("#containers", unit), ("#commands", f"burster in {unit}")):
        name, count = page.texts(f"{table} td")[:2]
        # The dynamic loader makes a few more, and the kernel may lose a call that is preempted.
        assert name == caller and int(count.replace(",", "")) == pytest.approx(READS, rel=0.01)

    page.click("#peak button")
    page.wait_for("#window", f"^{any_clock(step, host.ended)} to {any_clock(step + STEP, next_step(host.ended))}$")
    assert page.texts("#commands td")[0] == f"burster in {unit}"
    assert page.fetched() and all(address.startswith(page.origin) for address in page.fetched())
    assert page.errors() == []


def test_the_detail_has_every_errno_a_median_and_a_histogram(page, host):
    page.open("#syscall=mkdirat")
    page.wait_for("#detail h2", "mkdirat")
    assert [line.split()[:2] for line in page.texts("#errnos tbody tr")] == [
        [name, str(count)] for count, name in enumerate(ERRNOS, 1)][::-1]
    assert page.texts(cell("mkdirat", "calls")) == page.texts(cell("mkdirat", "errors")) == ["21"]

    costs = {line.split("\t")[0]: line.split("\t") for line in page.texts("#costs tr")}
    event = page.texts("#event")[0]
    assert [costs[event][costs["Event"].index("p50")]] == page.texts(cell("mkdirat", "p50")) != ["\u2013"]
    bars = page.run("return [...document.querySelectorAll('.histogram div')].map((bar) => bar.title)")
    assert sum(int(title.split()[-2]) for title in bars if title) == 21

    events = host.pmusysd.report(since="15m")["events"]
    assert [re.sub(r"[^\w -]", "", text) for text in page.texts("#counters li")] == [
        f"{each['name']} {each['status'].replace('-', ' ')}" for each in events]
    assert all(each.get("reason", "") in "".join(page.texts("#reasons")) for each in events)


def test_averages_are_labelled_with_their_window(page, host):
    page.open("#window=start&event=wall-time")
    start = datetime.datetime.fromisoformat(host.pmusysd.status()["profiles"][0]["start"]).timestamp()
    page.wait_for("#summary-title", f"^Averages from {clock(start)} to ")
    assert page.texts("#state") == ["connected"] and "mkdirat" not in names(page)
    page.wait_for("#tiles", r"Share of all wall-time\s+\u2013")


def test_the_address_keeps_the_sort_and_the_filter_and_back_undoes_each(page):
    page.open()
    page.wait_for("#detail h2", "pread64")
    page.click('th[data-column="name"] button')
    everything = names(page)
    assert everything == sorted(everything)
    page.click('th[data-column="name"] button')
    page.type("#filter", "READ")
    reads = [name for name in everything if "read" in name][::-1]
    assert names(page) == reads and len(reads) > 1
    page.choose("#event", "page-faults")

    page.driver.refresh()
    page.wait_for("#chart-title", "^page-faults")
    assert names(page) == reads and page.find("#filter").get_property("value") == "READ"
    page.back()
    page.wait_for("#chart-title", "^(cycles|cpu-time)")
    page.back()
    assert page.find("#filter").get_property("value") == ""
    assert [name for name in names(page) if name in everything] == everything[::-1]
    page.back()
    page.back()
    page.wait_for("th[aria-sort]", "^(cycles|cpu-time)")
    assert choices(page) == {} and page.driver.current_url.startswith(page.origin)


def test_an_address_that_names_something_missing_says_so(page, calls, client_profile):
    name = client_profile(calls())
    for address, message in [
            ("profile=<img src=x>", 'no profile "<img src=x>"'),
            ("event=<img src=x>", 'no event "<img src=x>"'),
            ("window=soon", '"soon" is not a window'),
            ("since=noon&until=2026-01-01T00:00:00Z", '"noon" is not a time'),
            ("since=2026-01-02T00:00:00Z&until=2026-01-01T00:00:00Z", "must end after it starts"),
            (f"profile={name}&since=2026-01-01T00:00:00Z&until=2026-01-02T00:00:00Z", "has no history")]:
        page.open(address)
        page.wait_for("#banner", message)
        assert page.texts("main, img") == []
    page.click("#banner a")
    page.wait_for("#window", "since start")

    for address, place, message in [
            ("syscall=opnat", "#detail", "Unknown syscall 'opnat'"),
            ("syscall=reboot", "#detail", "no call of reboot in this window"),
            ("since=2020-01-01T00:00:00Z&until=2020-01-01T00:05:00Z", "#no-report", r"\w"),
            ("syscall=reboot&sort=size", "#table-note", 'no column "size"')]:
        page.open(address)
        page.wait_for(place, message)
        assert page.texts("#detail h2, tr[aria-current], #stacks, #banner") == []


def test_a_phone_shows_whole_figures_their_names_and_the_detail(page):
    page.set_size(390, 700)
    page.open()
    page.wait_for("#detail h2", "pread64")
    assert page.run("return document.documentElement.scrollWidth") == 390

    def columns_in_view():
        """Fails if one is cut, by the table's edge or by the names."""
        frame = page.run("const box = document.querySelector('.scroll');"
                         "return box.getBoundingClientRect().left + box.clientWidth")
        name = page.box(cell("pread64", "name"))
        assert name["left"] == page.box(".scroll")["left"]
        boxes = page.run("return [...document.querySelectorAll('tr[data-syscall=pread64] td')].slice(1)"
                         ".map((one) => [one.dataset.column, one.getBoundingClientRect().toJSON()])")
        seen = [(column, box) for column, box in boxes if box["right"] > name["right"] + 2 and box["left"] < frame - 2]
        assert all(box["left"] > name["right"] - 2 and box["right"] < frame + 2 for _, box in seen), seen
        return [column for column, _ in seen]

    assert columns_in_view() == ["calls", "total"]
    page.run("document.querySelector('.scroll').scrollLeft = 410")
    assert columns_in_view() == ["mean", "p50"]

    page.click(cell("openat", "name"))
    page.wait_for("#detail h2", "openat")
    assert 0 <= page.box("#detail h2")["top"] < page.box("#commands")["bottom"] <= 700


def test_a_client_s_profile_keeps_the_focus_and_draws_no_false_spike(page, calls, client_profile):
    work = calls("open", 100, 0, "getppid", 50, "hold", "getppid", 500, "pread-fresh", 50, 64, "hold")
    name = client_profile(work)
    work.go()
    page.open(f"#profile={name}&event=page-faults&sort=calls")
    page.wait_for("#chart-remarks", "no history")

    def focused():
        return page.run("return document.activeElement.textContent")

    page.run("document.querySelector(arguments[0]).focus()", cell("getppid", "name") + " button")
    page.press(Keys.ENTER)
    page.wait_for("#detail h2", "getppid")
    assert focused() == "getppid" != names(page)[0]

    # Each choice polls at once, so the faults fall between two polls that are close together.
    work.go()
    page.press(Keys.ENTER)
    page.wait_for(cell("pread64", "total"), "^3.2k$")
    assert focused() == "getppid" == names(page)[0]
    page.wait_for("#legend", "pread64")
    assert 0 < max(rates(page, "pread64")) <= 3200 / 0.89

    page.run("document.querySelector('th[data-column=calls] button').focus()")
    page.press(Keys.ENTER)
    assert focused() == "Calls" and names(page)[-1] == "getppid"


def test_a_client_s_profile_spreads_a_long_wait(page, calls, client_profile):
    work = calls("sleep", 1, 1600000, "hold")
    page.open(f"#profile={client_profile(work)}&event=wall-time")
    page.wait_for("#chart-title", "wall-time")
    work.go()
    page.wait_for("#legend", "nanosleep")
    # One thread waits for at most a second each second.
    assert 0 < max(rates(page, "nanosleep")) <= 1.05


def test_shows_the_account_and_a_flame_graph_that_zooms(page, workload, client_profile, scratch):
    work = workload("causes", "hold", "inotify", 500, cwd=scratch)
    name = client_profile(work, frequency=997)
    work.go()
    page.open(f"#profile={name}&syscall=openat")
    page.wait_for("#account", r"CPU [\d.]+ m?s\s+syscalls \d+%")
    page.wait_for("#detail", r"handler \d+%")

    wait_until(lambda: page.find("#flame").size["height"] > 100, "the flame graph")
    page.driver.switch_to.frame(page.find("#flame"))
    frames = page.driver.find_elements("xpath", "//*[@class='frame'][*[text()='inotify_handle_inode_event']]")
    widest = max(frames, key=lambda frame: float(frame.get_dom_attribute("width")[:-1]))
    assert widest.get_dom_attribute("width") != "100%"
    widest.find_element("tag name", "rect").click()
    assert widest.get_dom_attribute("width") == "100%"
    page.driver.switch_to.default_content()


def test_a_hostile_name_stays_text(page, host, calls, cgroup, client_profile, request):
    group = Cgroup(cgroup().folder / HOSTILE)
    work = calls("name", "<img src=x>\x1b", "getppid", 5, "hold")
    group.folder.mkdir()
    request.addfinalizer(group.remove)
    group.add(work)
    name = client_profile(work)
    work.go()
    page.open(f"#profile={name}&syscall=getppid&window=5m")
    page.wait_for("#containers", re.escape(r"<img src=x onerror=alert(1)>\u{202e}\u{1b}\xff"))
    page.wait_for("#commands", re.escape(r"<img src=x>\u{1b} in "))
    assert page.texts("img") == []


def test_a_gap_and_another_kernel_are_marked_and_not_drawn_as_zero(page, host):
    page.open("#window=30m", hidden=True)
    page.wait_for("#chart-remarks", f"Kernel changed to {re.escape(os.uname().release)} at ")
    assert len(page.texts("#marks .kernel")) == 1
    down = f"Not measured from {any_clock(host.ended, time.time())} to "
    assert re.search(down, page.texts("#chart-remarks")[0])

    readings = sweep(page, "pread64")
    gaps = [(x, rate) for x, title, rate in readings if re.match(down, title)]
    assert gaps and all(rate is None for _, rate in gaps)
    painted = page.run("""const canvas = document.querySelector("#chart canvas");
        const { left, top } = canvas.getBoundingClientRect();
        const { width } = canvas;
        const height = document.getElementById("overlay").getBoundingClientRect().bottom - top - 2;
        const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
        const columns = new Set();
        for (let pixel = 0; pixel < data.length / 4; pixel++) {
          if (data[pixel * 4 + 3] > 200) columns.add(Math.round(left) + pixel % width);
        }
        return [...columns];""")
    assert gaps[len(gaps) // 2][0] not in painted and any(rate and x in painted for x, _, rate in readings)


def test_clicks_and_time_ask_history_once_a_step_and_leave_the_chart_alone(page):
    page.open()
    began = time.time()
    page.run("performance.clearResourceTimings()")
    for syscall in ("openat", "close", "pread64"):
        page.wait_for(cell(syscall, "name"), syscall)
        page.click(cell(syscall, "name"))
        page.wait_for("#detail h2", syscall)
    polls = sum("/status" in address for address in page.fetched())
    wait_until(lambda: sum("/status" in address for address in page.fetched()) > polls, "another poll")

    fetched = page.fetched()
    # The step that had last ended may not have been fetched yet.
    steps = time.time() // STEP - began // STEP + 1
    assert sum("/series?" in address for address in fetched) <= steps
    assert sum(address.endswith("/report?since=900s") for address in fetched) <= steps
    assert sum("since=900s" in address and "hist=1" in address for address in fetched) >= 3


def test_a_drag_selects_the_window_of_the_table_the_detail_and_the_flame_graph(page, host):
    # The tests above have taken that long.
    wait_until(lambda: time.time() > next_step(host.ended) + STEP / 5, "a later step")
    host.calls("name", "latecomer", "pread", 700, 1)
    # An answer from a step's first moments, which the page would keep, has them in the bar before.
    page.load()
    page.open("#window=2h", hidden=True)
    # The dynamic loader has made a few too.
    page.wait_for(cell("pread64", "calls"), r"^12,7\d\d$")
    page.wait_for("#commands", "latecomer")

    first, last = host.began // STEP * STEP, next_step(host.ended)
    bars = re.compile(f"Mean from {any_clock(first, host.ended)} ")
    burst = [x for x, title, _ in sweep(page, "pread64") if bars.match(title)]
    page.drag(burst[0], burst[-1], int(page.box("#overlay")["top"]) + 50)
    assert [datetime.datetime.fromisoformat(choices(page)[end]).timestamp() for end in ("since", "until")] == [
        first, last]
    page.wait_for(cell("pread64", "calls"), r"^12,0\d\d$")
    assert f"{page.texts(cell('pread64', 'calls'))[0]} calls" in page.texts("#detail .heading")[0]
    assert "burster" in page.texts("#commands")[0] and "latecomer" not in page.texts("#commands")[0]
    asked = dict(urllib.parse.parse_qsl(urllib.parse.urlparse(page.find("#flame").get_property("src")).query))
    assert asked == {"syscalls": "pread64", "format": "svg"} | {end: choices(page)[end] for end in ("since", "until")}
    wait_until(lambda: page.run("return document.getElementById('flame').contentDocument.querySelector('.frame')"
                                " !== null"), "the burst's stacks")

    for field, seconds in (("since", last), ("until", last + 3600)):
        page.run("document.getElementById(arguments[0]).value = arguments[1]", field, f"{local(seconds):%FT%T}")
    page.click("#show")
    page.wait_for(cell("pread64", "calls"), r"^70\d$")
    page.click("#unselect")
    page.wait_for(cell("pread64", "calls"), r"^12,7\d\d$")


def test_history_spreads_a_long_wait(page, waiter):
    process, lock, began = waiter
    wait_until(lambda: time.time() > next_step(began) + STEP / 5, "a later step")
    lock.close()
    process.finish().check()
    page.open("#event=wall-time")
    page.wait_for("#legend", "flock")
    bars = {title: rate for _, title, rate in sweep(page, "flock") if rate}
    assert len(bars) > 1 and max(bars.values()) <= 1.15, bars


def contrast(page):
    """The least of any displayed text against its background, as WCAG defines it."""
    samples = page.run("""return [...document.querySelectorAll("body *")]
        .filter((node) => node.checkVisibility() && (node.matches("select, input") ||
          [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim())))
        .map((node) => {
          const styles = [];
          for (let one = node; one; one = one.parentElement) styles.push(getComputedStyle(one));
          return [styles[0].color, styles.map((style) => style.backgroundColor).find((one) => !one.startsWith("rgba")),
                  styles.reduce((product, style) => product * style.opacity, 1)];
        })""")

    def luminance(channels):
        linear = [c / 255 / 12.92 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    def ratio(color, background, opacity):
        front, back = ([int(part) for part in re.findall(r"\d+", text)[:3]] for text in (color, background))
        mixed = [a * opacity + b * (1 - opacity) for a, b in zip(front, back)]
        return max(luminance(mixed) / luminance(back), luminance(back) / luminance(mixed))

    return min(ratio(*sample) for sample in samples)


def test_says_when_the_daemon_is_gone_and_when_it_came_back(page, host, tunnel):
    page.open("#window=1h")
    page.wait_for("#detail h2", "pread64")
    pickers = page.texts("select")
    tunnel.open = False
    host.pmusysd.stop()
    try:
        page.open("window=5m&event=page-faults")
        page.wait_for("#banner", "does not answer. These figures end at")
        assert page.texts("select") == pickers and page.texts("select:enabled") == []
        assert page.texts("#chart-title")[0].startswith(pickers[1])
        for theme, brightness in (("light", range(200, 256)), ("dark", range(50))):
            page.set_theme(theme)
            assert int(re.search(r"\d+", page.find("body").value_of_css_property("background-color"))[0]) in brightness
            assert contrast(page) >= 4.5
    finally:
        began = time.time()
        host.start()
        started = time.time()
        # The page notices in a later second.
        wait_until(lambda: int(time.time()) > started, "the next second")
        tunnel.open = True
    page.wait_for("#banner", f"^Measuring restarted at {any_clock(began, started)}.$")
    assert page.texts("select:enabled") == ["default", "page-faults", "last 5 minutes"]
