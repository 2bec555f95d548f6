"""Points at the timeline's tracks, and reads what is drawn there."""

from playwright.sync_api import expect

LANE_HEIGHT = 18
PIXEL = """(canvas, [x, y]) => "#" + [...canvas.getContext("2d").getImageData(x, y, 1, 1).data]
    .slice(0, 3).map((value) => value.toString(16).padStart(2, "0")).join("")"""
# The columns of a line that are not of its most common colour.
MARKED = """(canvas, y) => {
    const line = [...new Uint32Array(
        canvas.getContext("2d").getImageData(0, y, canvas.width, 1).data.buffer)];
    const usual = line.toSorted()[line.length >> 1];
    return line.flatMap((colour, x) => (colour === usual ? [] : [x]));
}"""


class Tracks:
    """A timeline whose view is from 0 to `length_us`, or everything."""

    def __init__(self, viewer, path, length_us=None, **selection):
        view = {"view": f"0_{length_us * 1000}"} if length_us else {}
        self.page = viewer(path, screen="timeline", **view, **selection)
        self.length_us = length_us
        self.canvas = self.page.locator(".tl-tracks")
        self.panel = self.page.locator(".tl-panel")
        expect(self.page.locator(".tl-label-track").first).to_be_visible()
        self.settle()

    def settle(self):
        expect(self.page.locator(".tl-label-file", has_text="Loading")).to_have_count(0)
        expect(self.page.locator(".tl [aria-busy=true]")).to_have_count(0)

    def label(self, kind, nth=0):
        return self.page.locator(f".tl-label[data-kind={kind}]").nth(nth)

    def heading(self, rank):
        return self.page.locator(".tl-label-file", has_text=f"rank {rank}")

    def section(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def x(self, time_us):
        return round(self.canvas.bounding_box()["width"] * time_us / self.length_us)

    def y(self, label, lane=0):
        """Above the names, which are written in the middle of a lane."""
        top = label.bounding_box()["y"] - self.canvas.bounding_box()["y"]
        return round(top + 4 + lane * LANE_HEIGHT)

    def click(self, label, time_us, lane=0):
        self.canvas.click(position={"x": self.x(time_us), "y": self.y(label, lane)})

    def hover(self, label, time_us, lane=0):
        self.canvas.hover(position={"x": self.x(time_us), "y": self.y(label, lane)})
        return self.page.get_by_role("tooltip")

    def expect_colour(self, label, time_us, category, lane=0):
        colour = self.canvas.evaluate(
            "(canvas, name) => getComputedStyle(canvas).getPropertyValue(name).trim()",
            f"--c-{category}",
        )
        self._wait(f"({PIXEL})(canvas, at) === '{colour}'", [self.x(time_us), self.y(label, lane)])

    def expect_arrows_through(self, heading, times_us):
        """Just these arrows cross the heading of a rank, each within a few pixels of its time."""
        near = "(a, b) => Math.abs(a - b) <= 4"
        self._wait(
            f"""((marked, near) => at.xs.every((x) => marked.some((m) => near(m, x)))
                && marked.every((m) => at.xs.some((x) => near(m, x))))
                (({MARKED})(canvas, at.y), {near})""",
            {"y": self.y(heading), "xs": [self.x(time) for time in times_us]},
        )

    def _wait(self, condition, at):
        handle = self.canvas.element_handle()
        self.page.wait_for_function(f"([canvas, at]) => {condition}", arg=[handle, at])
