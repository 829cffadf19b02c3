"""The command line against a real service."""

import csv
import json
import os
import re
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from PIL import Image

from skulens.cli.client import Client
from skulens.cli.picture_urls import over_http
from skulens.storage import picture_name
from skulens.vision import packages
from skulens_client import verify_webhook
from tests.support.api import ok
from tests.support.gateway import DROP, Reply, gateway, problem
from tests.support.imports import send
from tests.support.pictures import crop, encoded, packshot, with_orientation
from tests.support.receiver import receiving, reply
from tests.support.service import free_port

PHOTO = packages.shelves().crop((0, 0, 1_600, 860))
FACINGS = [box for _, box in packages.facings()]
# Two coffees, a gap and two milks, and under them one box of flakes and two of a product that is not registered.
BOXES = [FACINGS[i] for i in (2, 3, 4, 5, 12, 13, 14)]
GIVEN = ("--boxes", json.dumps(BOXES))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_add_look_up_list_and_delete(skulens, tmp_path):
    write(tmp_path, {"forside ø.png": packshot(0), "crop.jpg": crop(0)})
    assert "1 new reference" in skulens("add", "AB/007", "forside ø.png", "--name", "[bold]Kaffe[/] :tea:").stdout
    assert "had already" in skulens("add", "AB/007", "forside ø.png").stdout
    assert re.search(
        r"forside ø.png +match +AB/007 +\[bold]Kaffe\[/] :tea: +100%", skulens("lookup", "forside ø.png").stdout
    )
    answer = json.loads(skulens("lookup", "--json", "crop.jpg").stdout)
    assert (answer["model"], answer["results"][0]["matches"][0]["sku"]) == ("resnet18", "AB/007")
    assert "[bold]Kaffe" in skulens("skus").stdout
    assert json.loads(skulens("skus", "-q", "nothing", "--json").stdout) == []
    assert "forside ø.png" in skulens("skus", "show", "AB/007").stdout
    skulens("skus", "delete", "AB/007", input="n\n", status=1)
    skulens("skus", "delete", "AB/007", input="y\n")
    assert "no SKUs yet" in skulens("skus").stdout


def test_lookup_keeps_bad_images_and_boxes_in_their_place(skulens, service, tmp_path):
    service.register("a", packshot(0))
    write(tmp_path, {"bad.jpg": b"text", "shelf/good.png": packshot(0)})
    results = json.loads(skulens("lookup", "--json", *["bad.jpg"] * 4, "shelf/good.png", status=1).stdout)["results"]
    assert [(r["filename"], r["status"]) for r in results] == [("bad.jpg", "error")] * 4 + [("shelf/good.png", "match")]
    table = skulens("lookup", "shelf/good.png", "--boxes", "[[0, 0, 900, 900], [900, 0, 5, 5]]", status=1).stdout
    assert re.search("match.*\n.*wholly outside", table)
    assert "does not exist" in skulens("lookup", "missing.jpg", status=2).stderr


def test_import_takes_any_script_passes_over_clutter_and_is_safe_to_repeat(skulens, service, tmp_path):
    clutter = ["007/.DS_Store", "007/._a.JPG", "007/Thumbs.db", "__MACOSX/a.jpg", "007/notes.txt", "~$skus.xlsx"]
    pictures = {
        "007/a.JPG": crop(0),
        "007/b": packshot(0),
        "牛奶/正面.png": packshot(1),
        "bla\u030a/1.png": packshot(2),
    }
    write(tmp_path / "varer æ", pictures | dict.fromkeys(clutter, b"\0"))
    assert "3 SKUs: 3 new, 0 changed. 4 pictures: 4 new.\n" in skulens("import", "varer æ").stdout
    ok(service.patch("/v1/skus/007", json={"name": "Named since"}))
    assert skulens("import", "varer æ").stdout == "3 SKUs: 0 new, 0 changed. 4 pictures: 0 new.\n"
    assert [service.best(packshot(i)) for i in range(3)] == ["007", "牛奶", "blå"]
    assert ok(service.get("/v1/skus/007"))["name"] == "Named since"


def test_columns_are_assigned_by_a_flag_and_their_pictures_come_along(skulens, service, tmp_path):
    write(tmp_path, {"t.csv": b"Nr;Tekst;Foto\n1;Te;a.png\n", "a.png": packshot(0)})
    flags = ["--column", "sku=Nr", "--column", "name=Tekst", "--column", "image=Foto"]
    assert re.search(r"Tekst +name.*1 picture: 1 new", skulens("import", "t.csv", "--dry-run", *flags).stdout, re.S)
    assert "ROLE=HEADING" in skulens("import", "t.csv", "--column", "Tekst", status=2).stderr


def test_one_bad_image_does_not_end_an_import(skulens, service, tmp_path):
    write(tmp_path, {"a/1.jpg": crop(0)[:900], "a/2.png": packshot(0), "b/\x1b[2J.jpg": b"", "c/1.png": packshot(1)})
    (tmp_path / "a/0.jpg").symlink_to("nowhere")
    report = skulens("import", ".", status=1).stderr
    assert re.search("a/0.jpg: No such file.*a/1.jpg: The JPEG file is cut off.*empty.*3 problems", report, re.S)
    assert "\x1b" not in report
    assert service.codes() == ["a", "c"]


def test_an_import_that_read_nothing_fails_and_says_why(skulens, service, tmp_path):
    assert "Nothing was imported. There are no files" in skulens("import", ".", status=1).stderr
    write(tmp_path, {"a/1.png": b"text"})
    assert "Nothing was imported. a/1.png: " in skulens("import", ".", status=1).stderr
    assert service.codes() == []


def test_a_table_takes_along_its_pictures_from_beside_it_and_from_urls(skulens, service, tmp_path):
    asked = []

    class Pictures(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append((self.path, self.headers["Authorization"]))

    write(tmp_path, {"web/a,1.png": packshot(0), "range/bilder/b.png": packshot(1), "private.png": packshot(2)})
    with HTTPServer(("127.0.0.1", 0), partial(Pictures, directory=tmp_path / "web")) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{web.server_port}"
        table = f"sku;name;image\n1;=1+1;{url}/a,1.png\n2;B;bilder\\b.png\n3;C;{url}/none.png\n4;D;../private.png\n"
        write(tmp_path, {"range/skus.csv": table.encode()})
        job = ok(send(service, table.encode(), "skus.csv", dry_run=True), 202)
        assert "fetches no URL" in skulens("jobs", "follow", job["id"]).stderr
        assert asked == []
        report = skulens("import", "range/skus.csv", status=1, NO_PROXY="127.0.0.1").stderr
        web.shutdown()
    assert sorted(asked) == [("/a,1.png", None), ("/none.png", None)]
    assert re.search("row 4: .*answered 404.*\n.*row 5: ../private.png: .*not in the upload", report)
    assert over_http("gs://shop/a b.jpg") == "https://storage.googleapis.com/shop/a%20b.jpg"

    write(
        tmp_path, {"crops/a/1.jpg": crop(0), "crops/b.jpg": b"text", "crops/.hidden.jpg": b"", "crops/notes.txt": b""}
    )
    skulens("lookup", "crops", "--out", "found.csv", status=1)
    rows = csv.DictReader((tmp_path / "found.csv").read_text("utf-8-sig").splitlines())
    assert [(row["file"], row["name"], bool(row["error"])) for row in rows] == [
        ("crops/b.jpg", "", True),
        ("crops/a/1.jpg", "'=1+1", False),
    ]
    assert json.loads(skulens("lookup", "crops/a", "--format", "jsonl").stdout)["matches"][0]["name"] == "=1+1"
    skulens("export")
    assert len(zipfile.ZipFile(tmp_path / "catalogue.zip").namelist()) == 3


def test_keys(skulens, tmp_path):
    write(tmp_path, {"a/1.png": packshot(0)})
    key = skulens("keys", "create", "till 4").stdout.strip()
    skulens("skus", SKULENS_KEY=key)
    assert "operator role" in skulens("import", ".", "--key", key, status=1).stderr
    key_id = re.search(r"(key_\d+) +till 4 +lookup +none", skulens("keys").stdout)[1]
    assert "600 crops a minute" in skulens("keys", "limit", key_id, "--crops-per-minute", "600").stdout
    skulens("keys", "revoke", key_id)
    assert "does not know this API key" in skulens("skus", SKULENS_KEY=key, status=1).stderr


@pytest.mark.parametrize(
    "command", ["skus", "skus list", "keys", "keys create x", "jobs", "lookup a/1.png", "add a a/1.png", "import ."]
)
def test_with_the_service_down_it_says_so_in_one_line(skulens, tmp_path, command):
    write(tmp_path, {"a/1.png": packshot(0)})
    done = skulens(*command.split(), SKULENS_URL=f"127.0.0.1:{free_port()}", status=1)
    assert re.fullmatch(r"Cannot reach skulens at http://127.0.0.1:\d+\. Start it.*\n", done.stdout + done.stderr)


@pytest.mark.parametrize("command", ["skus", "keys", "jobs"])
def test_a_url_given_before_the_subcommand_is_not_passed_over(skulens, command):
    url = f"127.0.0.1:{free_port()}"
    assert "Cannot reach" in skulens(command, "--url", url, status=1).stderr
    assert "unexpected extra argument" in skulens(command, "--url", url, "list", status=2).stderr


def test_a_parameter_that_the_service_ignores_is_named_once_on_standard_error(skulens):
    ignored = {"Skulens-Ignored-Parameters": "q"}
    pages = [Reply({"items": [], "next": cursor}, headers=ignored) for cursor in ("2", None)]
    with gateway(*pages) as older:
        ran = skulens("skus", "-q", "tea", "--json", "--url", older.url)
    assert json.loads(ran.stdout) == []
    assert re.fullmatch(r"Warning: GET /v1/skus ignored what it does not know: 'q'\..*\n", ran.stderr)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (DROP, "skulens at URL stopped answering (RemoteProtocolError)."),
        (Reply(b"<html>"), "URL answered 200, and not as skulens does. Check --url."),
        (problem(401, "missing_key"), "skulens at URL needs an API key. Set SKULENS_KEY, or give --key."),
        (problem(503, "disk_full"), "Because of disk_full."),
    ],
)
def test_a_write_that_fails_is_sent_once_and_explained_in_one_line(skulens, answer, message):
    with gateway(answer) as faulty:
        ran = skulens("keys", "revoke", "key_2", "--url", faulty.url, status=1)
    assert (ran.stderr, len(faulty.requests)) == (message.replace("URL", faulty.url) + "\n", 1)


def test_an_argument_that_is_not_utf8_is_sent_with_replacement_characters(skulens):
    name = os.fsdecode(b"till \xff")
    assert json.loads(skulens("keys", "create", name, "--json").stdout)["name"] == "till \ufffd"
    assert "No SKU matches" in skulens("skus", "-q", name).stdout


def test_the_saved_key_is_not_offered_to_another_machine(service, monkeypatch):
    monkeypatch.setenv("SKULENS_DATA_DIR", service.environment["SKULENS_DATA_DIR"])
    offered = [
        "Authorization" in Client(url).api._connection._http.headers for url in (None, "https://skulens.example")
    ]
    assert offered == [True, False]


@pytest.fixture
def shelf(service, tmp_path):
    """A catalogue, an assortment, and shelf.jpg in the commands' folder."""
    for sku, package in (("coffee", 0), ("=milk", 1), ("flakes", 2), ("chocolate", 5)):
        service.register(sku, packshot(package))
    ok(service.patch("/v1/skus/coffee", json={"name": "[bold]Kaffe ø"}))
    ok(service.put("/v1/assortments/breakfast", json={"skus": ["coffee", "=milk", "chocolate"]}), 201)
    PHOTO.save(tmp_path / "shelf.jpg", quality=92)
    yield
    for scan in ok(service.get("/v1/scans"))["items"]:
        ok(service.delete(f"/v1/scans/{scan['id']}"), 204)
    ok(service.delete("/v1/assortments/breakfast"), 204)


def csv_rows(text, *columns):
    return [tuple(row[column] for column in columns) for row in csv.DictReader(text.splitlines())]


def test_a_scan_is_printed_written_drawn_and_listed(skulens, shelf, tmp_path):
    sideways = PHOTO.transpose(Image.Transpose.ROTATE_90)
    (tmp_path / "phone.jpg").write_bytes(encoded(sideways, "JPEG", quality=92, exif=with_orientation(6)))
    names = ("--store", "@Oslo Øst", "--shelf", "Tea", "--assortment", "breakfast", "--taken-at", "2026-01-31T09:30")
    table = skulens("scan", "phone.jpg", *GIVEN, *names, "--draw", "boxes.png").stdout
    scan = re.match(r"phone.jpg \((\w+)\), @Oslo Øst, Tea: 7 facings, 2 unknown", table)[1]
    assert re.search(r"coffee +\[bold]Kaffe ø +2 +2 +\d+%", table)
    assert table.splitlines()[-4:] == [
        "Not counted, but may be there: chocolate (Name of chocolate)",
        "Not in the assortment: flakes (Name of flakes)",
        "Unknown products at: 2.2, 2.3",
        "Gaps: after 1.2",
    ]
    with Image.open(tmp_path / "boxes.png") as drawing:
        colours = [drawing.getpixel((x, y + height // 2)) for x, y, _, height in (BOXES[0], BOXES[-1])]
        assert (drawing.size, colours) == (PHOTO.size, [(0, 166, 80), (229, 50, 45)])

    assert "Missing: chocolate" in skulens("scans", "correct", scan, "2.2", "2.3", "--not-ours").stdout
    skulens("scans", "show", scan, "--out", "counts.csv")
    assert csv_rows((tmp_path / "counts.csv").read_text("utf-8-sig"), "store", "status", "sku", "facings") == [
        ("'@Oslo Øst", "counted", "'=milk", "2"),
        ("'@Oslo Øst", "counted", "coffee", "2"),
        ("'@Oslo Øst", "misplaced", "flakes", "1"),
        ("'@Oslo Øst", "unknown", "", "2"),
        ("'@Oslo Øst", "missing", "chocolate", ""),
    ]
    items = csv_rows(skulens("scans", "show", scan, "--items", "--format", "csv").stdout, "status", "row", "x")
    assert (len(items), items[0], items[-1][:2]) == (8, ("match", "1", str(BOXES[0][0])), ("gap", "1"))
    assert re.search(rf"{scan} +2026-01-31 09:30 +@Oslo Øst +Tea +succeeded +7 +2", skulens("scans").stdout)
    assert (
        len(json.loads(skulens("scans", "--all", "--from", "2026-01-31", "--to", "2026-01-31", "--json").stdout)) == 1
    )
    assert "No scan matches" in skulens("scans", "--store", "Bergen").stdout


def test_a_scan_is_corrected_confirmed_and_deleted(skulens, shelf):
    scan = json.loads(skulens("scan", "shelf.jpg", *GIVEN, "--json").stdout)[0]["id"]

    def skus(*command):
        return [
            item["sku"]
            for item in json.loads(skulens("scans", command[0], scan, *command[1:], "--json").stdout)["items"]
        ]

    assert skus("register", "2.2", "salt", "--name", "Sea salt")[-2:] == ["salt", "salt"]
    assert (
        "Corrected 1.1, 1.2." in skulens("scans", "correct", scan, "1.1", "--sku", "chocolate", "--lookalikes").stdout
    )
    assert skus("correct", "1.2", "--not-ours")[:2] == ["chocolate", None]
    assert skus("remove", "1.1", "1.2")[:2] == ["=milk", "=milk"]
    assert skus("add", json.dumps(FACINGS[0]))[:2] == ["coffee", "=milk"]
    assert skus("correct", "1.1", "--box", ",".join(map(str, FACINGS[7])))[:3] == ["=milk"] * 3
    assert "has no item 9.9" in skulens("scans", "remove", scan, "1.1", "9.9", status=1).stderr
    for wrong in (["--box", "[1, 2, nan, 4]"], ["--sku", "a", "--not-ours"], []):
        skulens("scans", "correct", scan, "1.1", *wrong, status=2)
    assert len(skus("confirm")) == 6
    assert "confirmed" in skulens("scans").stdout
    skulens("scans", "delete", scan, input="n\n", status=1)
    skulens("scans", "delete", scan, input="y\n")
    assert "no scans yet" in skulens("scans").stdout


def test_one_bad_photo_does_not_spoil_the_scan_of_a_folder(skulens, shelf, tmp_path):
    (tmp_path / "aisle").mkdir()
    (tmp_path / "aisle/a\x1b[2J.jpg").write_bytes(b"text")
    Image.new("RGB", (320, 240), "grey").save(tmp_path / "aisle/b.png")
    ran = skulens("scan", "aisle", "--format", "csv", "--draw", "drawn", status=1)
    (bad, blank) = csv_rows(ran.stdout, "status", "warnings", "error")
    assert (bad[0], blank) == ("error", ("empty", "nothing_found", ""))
    assert "The file is not an image" in bad[2]
    assert "\x1b" not in ran.stdout + ran.stderr
    assert [path.name[:7] for path in (tmp_path / "drawn").iterdir()] == ["b-scan_"]


def test_a_refused_scan_leaves_the_photo_and_an_older_file_alone(skulens, shelf, tmp_path):
    (tmp_path / "old.csv").write_text("kept")
    assert "dinner" in skulens("scan", "shelf.jpg", "--assortment", "dinner", "--out", "old.csv", status=1).stderr
    assert (tmp_path / "old.csv").read_text() == "kept"
    assert "replace the photo" in skulens("scan", "shelf.jpg", "--draw", "./shelf.jpg", status=2).stderr
    assert "takes a folder" in skulens("scan", "shelf.jpg", "shelf.jpg", "--draw", "a.jpg", status=2).stderr
    assert skulens("scan", "shelf.jpg", "shelf.jpg", "--taken-at", "soon", status=1).stderr.count("must be like") == 1


def test_the_demo_answers_rightly_and_leaves_the_catalogue_as_it_was(skulens, service):
    service.register("demo-milk", packshot(5))
    before = ok(service.get("/v1/skus/demo-milk"))
    table = skulens("demo", "--save", "demo").stdout
    assert re.search(r"Korvia Coffee +match +\S*coffee", table)
    assert re.search("an empty shelf +unknown", table)
    assert (service.codes(), ok(service.get("/v1/skus/demo-milk"))) == (["demo-milk"], before)
    assert re.search(r"shelf.jpg \(scan_\d+\): \d+ facings", table)
    assert [ok(service.get(f"/v1/{left}"))["items"] for left in ("scans", "assortments")] == [[], []]
    skulens("import", "demo/catalogue")
    assert re.search("match +demo-coffee +Korvia Coffee", skulens("lookup", "demo/crops/coffee.jpg").stdout)
    assert re.search("match +demo-coffee", skulens("lookup", "demo/shelf.jpg", "--boxes", "[[36,135,158,245]]").stdout)


def test_with_no_service_the_demo_starts_its_own(skulens, tmp_path):
    (tmp_path / "address").write_text(f"http://127.0.0.1:{free_port()}")
    printed = skulens("demo", SKULENS_DATA_DIR=str(tmp_path)).stdout
    assert printed.count(" match ") == 6
    assert re.search(r"demo-flakes +Sunnup Flakes +\d", printed)
    assert [path.name for path in tmp_path.iterdir()] == ["address"]


def test_the_client_commands_import_none_of_the_service():
    program = "import sys, skulens.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True, env=os.environ).split()
    assert {"typer", "fastapi", "sqlalchemy", "faiss", "openvino"} & set(modules) == {"typer"}


def test_backup_restore_and_doctor(skulens, service, tmp_path):
    service.register("a", packshot(0))
    (reference,) = ok(service.get("/v1/skus/a"))["references"]  # its id depends on the tests that ran before
    assert "1 SKU, 1 reference" in skulens("backup", "kopi").stdout
    assert "has SKUs" in skulens("restore", "kopi", status=1).stderr
    assert "1 SKU, 1 reference" in skulens("restore", "kopi", SKULENS_DATA_DIR="new").stdout
    assert "agree" in skulens("doctor", "--deep", SKULENS_DATA_DIR="new").stdout
    (tmp_path / "new/files" / picture_name(reference["sha256"])).unlink()
    assert "is missing" in skulens("doctor", SKULENS_DATA_DIR="new", status=1).stderr
    assert reference["id"] in skulens("backup", "kopi", SKULENS_DATA_DIR="new", status=1).stderr
    (tmp_path / "kopi/files" / picture_name(reference["sha256"])).write_bytes(b"x")
    assert reference["id"] in skulens("restore", "kopi", SKULENS_DATA_DIR="newer", status=1).stderr


def test_a_webhook_is_set_up_tested_mended_and_deleted(skulens, service):
    def webhooks(*arguments, **options):
        printed = skulens("webhooks", *arguments, **options)
        return printed.stdout + printed.stderr

    assert "There are no webhooks" in webhooks()
    assert "SKULENS_WEBHOOK_NETWORKS" in webhooks("create", "http://127.0.0.2/hook", status=1)
    with receiving() as receiver:
        receiver.answers["/old"] = reply(410, b"[bold]Moved\x1b[2J")
        secret = skulens("webhooks", "create", f"{receiver.url}/old", "--event", "job.failed").stdout.strip()
        assert "answered 410. It said: [bold]Moved\ufffd[2J" in webhooks("test", "webhook_1", status=1)
        assert receiver.next().is_signed_with(secret)
        assert "disabled: its receiver answered 410" in webhooks()
        assert "1 undelivered event?" in webhooks("delete", "webhook_1", input="n\n", status=1)
        assert all(text in webhooks("show", "webhook_1", "delivery_1") for text in ("pending", "webhook.test", "410"))

        webhooks("change", "webhook_1", "--receiver", receiver.url, "--event", "job.failed", "--event", "job.succeeded")
        secret = skulens("webhooks", "rotate", "webhook_1", "--overlap-hours", 0).stdout.strip()
        webhooks("enable", "webhook_1")
        assert "Queued delivery_1 again" in webhooks("retry", "webhook_1", "delivery_1")
        assert receiver.next().is_signed_with(secret)
        assert "The receiver answered 204" in webhooks("test", "webhook_1")

        job = ok(service.post("/v1/exports"), 202)["id"]  # it ends in a process of the embedded worker
        request = next(each for each in iter(receiver.next, None) if each.event["data"]["id"] == job)
        assert verify_webhook(secret, request.headers, request.body)["type"] == "job.succeeded"
    (listed,) = json.loads(webhooks("deliveries", "webhook_1", "--about", job, "--json"))
    webhooks("discard", "webhook_1", listed["id"])
    assert "There are older ones" in webhooks("deliveries", "webhook_1", "--limit", 1)
    assert "Queued 0 events again" in webhooks("retry", "webhook_1")
    webhooks("disable", "webhook_1")
    assert "is disabled" in webhooks("test", "webhook_1", status=1)
    assert "Deleted webhook_1" in webhooks("delete", "webhook_1")
