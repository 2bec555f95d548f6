"""Reads the page's address."""

from urllib.parse import parse_qsl, unquote, urlsplit


def address_of(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def place_of(page):
    """The address with positions for names, and instants on the run's clock."""
    place = address_of(page)
    runs = page.evaluate("fetch('api/state').then(reply => reply.json())")["runs"]
    run = next((run for run in runs if run["name"] == place.get("run")), runs[0])

    def file_named(name):
        return next(file for file in run["files"] if file["path"].endswith(unquote(name)))

    if rank := place.pop("rank", None):
        names = {str(file["rank"]): file for file in run["files"]}
        names |= {file["worker_name"]: file for file in run["files"]}
        place["worker"] = str(names[rank]["worker"])
    if name := place.pop("window_of", None):
        place["window"] = str(file_named(name)["window"])
    if place.get("open"):
        place["open"] = ",".join(str(file_named(name)["file"]) for name in place["open"].split(","))
    if "event" in place:
        name, event, _ = place["event"].rsplit("_", 2)
        place["event"] = f"{file_named(name)['file']}_{event}"
    if name := place.pop("clock", None):
        origin = file_named(name)["start_ns"]
        for key in place.keys() & {"from", "to", "at", "view"}:
            place[key] = "_".join(str(int(at) + origin) for at in place[key].split("_"))
    return place
